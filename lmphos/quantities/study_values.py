"""What `compare` works on: a value for each sample and site, with the samples' design."""

from dataclasses import dataclass

import pyarrow as pa

from lmphos.columns.arrays import Floats
from lmphos.quantities.design import Design
from lmphos.quantities.samples import Sample


@dataclass(frozen=True)
class StudyValues:
    sites: pa.Table  # QUANTIFIED_SITES
    samples: list[Sample]
    values: Floats  # in log2, with a row for each sample and NaN for what is missing
    are_ratios: bool
    design: Design  # as `Samples.named_in` gives it
