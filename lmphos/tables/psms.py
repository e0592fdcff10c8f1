"""The PSM table: one row for each match, whatever the format that it came from."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lmphos.tables.arrays import Flags, Indexes, encode, flags_of, numbers_of, owners_in, paired

DEFAULT_FDR = 0.01
MAX_FALSE_LOCALIZATION_RATE = 0.01
MIN_ASCORE = 19.0  # 99% certainty, on a scale of -10 log10(p)

CANDIDATE = pa.struct(
    [
        ("offset", pa.int32()),  # 1-based within `peptide`, like every position
        ("probability", pa.float64()),  # the engine's, as a fraction; null where it gave none
        ("assigned", pa.bool_()),
        ("score", pa.float64()),  # a site's Ascore or score difference; never a probability
    ]
)

PSMS = pa.schema(
    [
        ("source", pa.string()),
        ("source_row", pa.int64()),
        ("run", pa.string()),
        ("spectrum", pa.string()),
        ("charge", pa.int32()),
        ("retention_time", pa.float64()),  # seconds
        ("peptide", pa.string()),
        ("peptidoform", pa.string()),
        ("proteins", pa.list_(pa.string())),
        ("n_phosphates", pa.int32()),  # on S, T and Y
        ("candidates", pa.list_(CANDIDATE)),
        # probability, flr, ascore, score (any other), alternatives (places with no numbers), or
        # null where no localizer ran
        ("localization_kind", pa.string()),
        ("false_localization_rate", pa.float64()),
        ("is_decoy", pa.bool_()),
        ("is_contaminant", pa.bool_()),
        ("accepted", pa.bool_()),
        # Why the row is not accepted whatever its score: lower_rank, repeated_spectrum, ...
        ("set_aside", pa.string()),
        ("engine_score", pa.float64()),
        ("engine_q_value", pa.float64()),
        ("engine_pep", pa.float64()),  # posterior error probability
        ("features", pa.map_(pa.string(), pa.float64())),
        ("score", pa.float64()),
        ("q_value", pa.float64()),
        ("prior", pa.float64()),
        ("rescored_peptidoform", pa.string()),
        ("moved", pa.bool_()),
    ]
)


def count_phosphates(psms: pa.Table) -> NDArray[np.int32]:
    return psms["n_phosphates"].fill_null(0).to_numpy()


def spectrum_numbers(table: pa.Table) -> Indexes:
    """One number for each run and spectrum. A row that names none has a number to itself."""
    spectra, distinct = encode(table["spectrum"])
    if len(distinct) == len(table):
        return spectra
    if table["spectrum"].null_count:
        is_unnamed = flags_of(table["spectrum"].is_null())
        spectra = np.where(is_unnamed, len(distinct) + np.arange(len(table)), spectra)
    return paired(spectra, encode(table["run"])[0])


def is_eligible(psms: pa.Table) -> Flags:
    """Those that a good enough q-value would get accepted."""
    barred = flags_of(psms["is_decoy"]) | flags_of(psms["is_contaminant"])
    return flags_of(psms["set_aside"].is_null()) & ~barred


def passes_localization_score(psms: pa.Table) -> Flags:
    """For each candidate, in order: whether a score that is no probability makes it localized.

    It must be assigned, and have an Ascore of at least 19, or be in a PSM whose false
    localization rate is at most 1%. Other scores have no scale that holds across searches.
    """
    lists = psms["candidates"]
    owners = owners_in(lists)
    candidates = pc.list_flatten(lists)
    is_ascore = flags_of(pc.equal(psms["localization_kind"], "ascore"))[owners]
    by_ascore = is_ascore & (numbers_of(pc.struct_field(candidates, "score")) >= MIN_ASCORE)
    by_rate = numbers_of(psms["false_localization_rate"])[owners] <= MAX_FALSE_LOCALIZATION_RATE
    return flags_of(pc.struct_field(candidates, "assigned")) & (by_ascore | by_rate)
