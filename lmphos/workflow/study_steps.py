"""`quantify` and `compare` as steps of `run`, which does them if its inputs allow."""

import logging
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lmphos.errors import InputError
from lmphos.files.opening import regular_file
from lmphos.files.provenance import describe_input, stamp
from lmphos.files.sheet import ValueRequest
from lmphos.files.stored import TableSource, paths_among
from lmphos.files.writing import write_table
from lmphos.quantities.contrasts import Contrast, as_contrasts, check_conditions
from lmphos.quantities.design import Design, read_design
from lmphos.quantities.design_template import design_template, holds_users_work
from lmphos.quantities.quantities import Quantities, gather_features
from lmphos.schemas.quantities import CHANGES
from lmphos.searches.results import Results
from lmphos.sites.merging import Merged
from lmphos.workflow.compare import changes_of, details_of
from lmphos.workflow.quantify import check_has_values, passing_over_faults, write_table_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StudySteps:
    design: Design | None
    contrasts: list[Contrast]
    proteome: "TableSource | None"
    proteome_design: "TableSource | None"
    normalize: bool
    inputs: list[Path]

    @classmethod
    def of(
        cls,
        design_source: "TableSource | None",
        contrast: Any,
        proteome: "TableSource | None",
        proteome_design: "TableSource | None",
        normalize: bool,
    ) -> "StudySteps":
        """Whatever can be checked before any result is read, is."""
        contrasts = as_contrasts(contrast)
        if contrasts and design_source is None:
            raise InputError("--contrast needs --design; without either, run writes one to fill in")
        if not contrasts and (proteome is not None or proteome_design is not None):
            raise InputError("--proteome needs --contrast")
        design = None if design_source is None else read_design(design_source)
        if design:
            check_conditions(design, contrasts)
        inputs = [regular_file(p) for p in paths_among(design_source, proteome, proteome_design)]
        return cls(design, contrasts, proteome, proteome_design, normalize, inputs)

    @property
    def request(self) -> ValueRequest:
        return ValueRequest(self.design.titles, strict=True) if self.design else ValueRequest()

    def check(self, results: Results | None) -> None:
        if self.design and results is None:
            raise InputError("--design needs search results")
        if self.design and results:
            check_has_values(results)

    def write(
        self, merged: Merged | None, results: Results, details: dict[str, Any], folder: Path
    ) -> None:
        """A table that cannot be made is written empty, so that no earlier run's remains."""
        quantities, changes = None, CHANGES.empty_table()
        details = details | {
            "options": details["options"] | {"normalize": self.normalize},
            "inputs": [*details["inputs"], *map(describe_input, self.inputs)],
        }
        if merged is None:
            log.info("Left out every step but predict, prioritize and report: there are no results")
        else:
            with nullcontext() if self.design else passing_over_faults():
                check_has_values(results)
                features = gather_features(merged, results.psms)
                quantities = Quantities.of(merged, features, self.design, self.normalize)
                quantities.log_counts()
        recorded = details | (quantities.record() if quantities else {})
        write_table_of(quantities, recorded, folder / "quantities.parquet")

        if quantities and self.design and self.contrasts:
            study = quantities.study_values(self.design)
            changes, _ = changes_of(study, self.contrasts, self.proteome, self.proteome_design)
            details = details_of(study, self.contrasts, details["inputs"])
        elif quantities and self.design:
            log.info("Left out compare, since no --contrast is given")
        elif quantities:
            template = folder / "design.tsv"
            if not holds_users_work(template):
                write_table(design_template(quantities.samples), template)
            log.info(
                "Left out compare: fill in %s, and give it as --design with --contrast", template
            )
        write_table(stamp(changes, "changes", details), folder / "changes.parquet")
