"""What the spectra alone say of each candidate site. The prior has no part in it."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lmphos.columns.arrays import Flags, flags_of, numbers_of
from lmphos.sites.localization import Localization

# The greater wins where a site has several. MS_STATUSES names them, from the greatest down.
UNCOVERED, COVERED, UNSCORED, AMBIGUOUS, LOCALIZED = range(5)
# Below this a probability is a localizer's noise, unless the peptide has very many candidates.
REAL_CANDIDATE = 0.05


@dataclass(frozen=True)
class Calls:
    """For each candidate."""

    status: NDArray[np.int8]
    claimed: Flags  # the engine assigned it, or its localizer settled on it
    has_probability: Flags  # its PSM has probabilities, or no other place is possible


def call_candidates(psms: pa.Table, found: Localization, min_localization: float) -> Calls:
    candidates = found.candidates
    psm, probability = candidates.psm, candidates.probability
    only_place = candidates.is_only_place
    kinds = psms["localization_kind"]
    by_score = flags_of(pc.is_valid(kinds)) & ~flags_of(
        pc.is_in(kinds, pa.array(["probability", "placement", "alternatives"]))
    )
    given = ~np.isnan(probability)
    even_share = candidates.n_phosphates / np.maximum(candidates.count, 1)
    floor = np.where(even_share > 0, np.minimum(REAL_CANDIDATE, even_share / 2), REAL_CANDIDATE)
    real = found.spectrum >= floor[psm] - 1e-9
    real = np.where(given & (probability == 0), False, real | (probability >= REAL_CANDIDATE))

    status = np.full(len(psm), COVERED, np.int8)
    status[real | candidates.assigned] = AMBIGUOUS
    status[candidates.assigned & ~given & ~by_score[psm]] = UNSCORED
    status[only_place | candidates.passes | reaches(probability, min_localization)] = LOCALIZED

    scored = np.zeros(len(psms), bool)
    scored[psm[given]] = True
    # One number for a placement says nothing of the sites that it leaves free.
    is_implied = scored[psm] & ~candidates.assigned & ~candidates.is_placement[psm]
    has_probability = only_place | given | is_implied
    return Calls(status, candidates.assigned | (status == LOCALIZED), has_probability)


def reaches(probability: NDArray[np.float64], threshold: float) -> Flags:
    """A probability that was stored in single precision may fall a hair short."""
    return probability >= threshold - 1e-7


def call_site_rows(rows: pa.Table, min_localization: float) -> NDArray[np.int64]:
    """The status that each row of a table of sites gives. A listed candidate need not be a site."""
    probability = numbers_of(rows["probability"])
    is_unknown = np.isnan(probability)
    return np.select(
        [
            reaches(np.fmax(probability, numbers_of(rows["least_probability"])), min_localization),
            (probability < REAL_CANDIDATE) | (is_unknown & flags_of(rows["is_candidate"])),
            is_unknown,
        ],
        [LOCALIZED, COVERED, UNSCORED],
        AMBIGUOUS,
    )
