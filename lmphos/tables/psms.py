"""The PSM table: one row for each match, whatever the format that it came from."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lmphos.tables.arrays import (
    Flags,
    Floats,
    Indexes,
    encode,
    flags_of,
    numbers_of,
    owners_in,
    paired,
)

DEFAULT_FDR = 0.01
TOOL_FDR = 0.01  # at which a tool is taken to have filtered, whatever the user asks of us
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
        # probability, placement (one number for all its phosphates), flr, ascore, score (any
        # other), alternatives (places with no numbers), or null where no localizer ran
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
        # Its residues besides S, T and Y on which the search allowed a phosphate, such as H
        ("n_other_places", pa.int32()),
    ]
)


def count_phosphates(psms: pa.Table) -> NDArray[np.int32]:
    return psms["n_phosphates"].fill_null(0).to_numpy()


def spectrum_numbers(table: pa.Table, runs: Indexes | None = None) -> Indexes:
    """One number for each run and spectrum. A row that names none has a number to itself."""
    spectra, distinct = encode(table["spectrum"])
    if len(distinct) == len(table):
        return spectra
    if table["spectrum"].null_count:
        is_unnamed = flags_of(table["spectrum"].is_null())
        spectra = np.where(is_unnamed, len(distinct) + np.arange(len(table)), spectra)
    return paired(spectra, encode(table["run"])[0] if runs is None else runs)


def is_eligible(psms: pa.Table) -> Flags:
    """Those that a good enough q-value would get accepted."""
    barred = flags_of(psms["is_decoy"]) | flags_of(psms["is_contaminant"])
    return flags_of(psms["set_aside"].is_null()) & ~barred


def passes_localization_score(psms: pa.Table) -> Flags:
    """For each candidate, in order: whether a score that is no probability makes it localized.

    It must be assigned, and have an Ascore of at least 19, or be in a PSM whose false
    localization rate is at most 1%. Other scores have no scale that holds across searches.
    """
    ascores, rates = _ascores_and_rates(psms)
    assigned = flags_of(pc.struct_field(pc.list_flatten(psms["candidates"]), "assigned"))
    return assigned & ((ascores >= MIN_ASCORE) | (rates <= MAX_FALSE_LOCALIZATION_RATE))


def fails_localization_score(psms: pa.Table) -> Flags:
    """For each candidate: whether such a score is given, and falls short. Below 0 it is none."""
    ascores, rates = _ascores_and_rates(psms)
    return ((ascores >= 0) & (ascores < MIN_ASCORE)) | (rates > MAX_FALSE_LOCALIZATION_RATE)


def _ascores_and_rates(psms: pa.Table) -> tuple[Floats, Floats]:
    owners = owners_in(psms["candidates"])
    scores = numbers_of(pc.struct_field(pc.list_flatten(psms["candidates"]), "score"))
    is_ascore = flags_of(pc.equal(psms["localization_kind"], "ascore"))[owners]
    return np.where(is_ascore, scores, np.nan), numbers_of(psms["false_localization_rate"])[owners]
