"""What the steps ask of a PSM table."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lmphos.columns.arrays import (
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
