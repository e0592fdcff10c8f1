"""The three groups of features, for the 25 residues around a site."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from lmphos.prediction.models.gao2009.disorder import Disorder
from lmphos.proteins.sites import SiteLayout

FLANK = 12
WIDTH = 2 * FLANK + 1
NEIGHBOUR_SHARES = (0.0025, 0.005, 0.01, 0.02, 0.04)
DISORDER_SPANS = (1, 9, 25)
# The columns of each group in `feature_matrix`.
GROUPS = {"neighbours": slice(0, 5), "disorder": slice(5, 8), "composition": slice(8, 28)}

# X stands for every rare letter, and `_` for a place beyond a protein's end (BLOSUM's `*`).
ALPHABET = "ACDEFGHIKLMNPQRSTVWYX_"
BLOSUM62 = np.array(
    """
     4  0 -2 -1 -2  0 -2 -1 -1 -1 -1 -2 -1 -1 -1  1  0  0 -3 -2 -1 -4
     0  9 -3 -4 -2 -3 -3 -1 -3 -1 -1 -3 -3 -3 -3 -1 -1 -1 -2 -2 -1 -4
    -2 -3  6  2 -3 -1 -1 -3 -1 -4 -3  1 -1  0 -2  0 -1 -3 -4 -3 -1 -4
    -1 -4  2  5 -3 -2  0 -3  1 -3 -2  0 -1  2  0  0 -1 -2 -3 -2 -1 -4
    -2 -2 -3 -3  6 -3 -1  0 -3  0  0 -3 -4 -3 -3 -2 -2 -1  1  3 -1 -4
     0 -3 -1 -2 -3  6 -2 -4 -2 -4 -3  0 -2 -2 -2  0 -2 -3 -2 -3 -1 -4
    -2 -3 -1  0 -1 -2  8 -3 -1 -3 -2  1 -2  0  0 -1 -2 -3 -2  2 -1 -4
    -1 -1 -3 -3  0 -4 -3  4 -3  2  1 -3 -3 -3 -3 -2 -1  3 -3 -1 -1 -4
    -1 -3 -1  1 -3 -2 -1 -3  5 -2 -1  0 -1  1  2  0 -1 -2 -3 -2 -1 -4
    -1 -1 -4 -3  0 -4 -3  2 -2  4  2 -3 -3 -2 -2 -2 -1  1 -2 -1 -1 -4
    -1 -1 -3 -2  0 -3 -2  1 -1  2  5 -2 -2  0 -1 -1 -1  1 -1 -1 -1 -4
    -2 -3  1  0 -3  0  1 -3  0 -3 -2  6 -2  0  0  1  0 -3 -4 -2 -1 -4
    -1 -3 -1 -1 -4 -2 -2 -3 -1 -3 -2 -2  7 -1 -2 -1 -1 -2 -4 -3 -1 -4
    -1 -3  0  2 -3 -2  0 -3  1 -2  0  0 -1  5  1  0 -1 -2 -2 -1 -1 -4
    -1 -3 -2  0 -3 -2  0 -3  2 -2 -1  0 -2  1  5 -1 -1 -3 -3 -2 -1 -4
     1 -1  0  0 -2  0 -1 -2  0 -2 -1  1 -1  0 -1  4  1 -2 -3 -2 -1 -4
     0 -1 -1 -1 -2 -2 -2 -1 -1 -1 -1  0 -1 -1 -1  1  5  0 -2 -2 -1 -4
     0 -1 -3 -2 -1 -3 -3  3 -2  1  1 -3 -2 -2 -3 -2  0  4 -3 -1 -1 -4
    -3 -2 -4 -3  1 -2 -2 -3 -3 -2 -1 -4 -4 -2 -3 -3 -2 -3 11  2 -1 -4
    -2 -2 -3 -2  3 -3  2 -1 -2 -1 -1 -2 -3 -1 -2 -2 -2 -1  2  7 -1 -4
    -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -4
    -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4  1
    """.split(),  # noqa: SIM905
    np.int16,
).reshape(len(ALPHABET), -1)

_LETTER_OF_BYTE = np.full(256, ALPHABET.index("X"), np.uint8)
_LETTER_OF_BYTE[list(ALPHABET.encode())] = np.arange(len(ALPHABET))
_N_STANDARD = ALPHABET.index("X")
_BEYOND_END = ALPHABET.index("_")
_BLOCK_PAIRS = 1 << 19  # similarities held at once, so that they stay in the processor's cache

Windows = NDArray[np.uint8]  # (site, WIDTH) places in ALPHABET


class Sites(NamedTuple):
    """What the features need to know of each site."""

    windows: Windows
    disorder: NDArray[np.float64]  # (site, span) means

    def take(self, chosen: NDArray) -> "Sites":
        return Sites(self.windows[chosen], self.disorder[chosen])

    def centred_on(self, residue: str) -> NDArray[np.bool_]:
        return self.windows[:, FLANK] == ALPHABET.index(residue)


def site_windows(sequences: Sequence[str]) -> Windows:
    return _LETTER_OF_BYTE[SiteLayout.of(sequences, FLANK).windows(FLANK)]


def describe_sites(sequences: Sequence[str], disorder: Disorder) -> Sites:
    return Sites(site_windows(sequences), disorder_means(sequences, disorder))


def disorder_means(sequences: Sequence[str], disorder: Disorder) -> NDArray[np.float64]:
    """For each S, T and Y. A mean leaves out the places beyond the protein's ends."""
    layout = SiteLayout.of(sequences, FLANK)
    track = np.full(len(layout.text), np.nan, np.float32)
    for start, sequence in zip(layout.starts, sequences, strict=True):
        track[start : start + len(sequence)] = disorder(sequence)
    around = track[layout.offsets[:, None] + np.arange(-FLANK, FLANK + 1)]
    means = [
        np.nanmean(around[:, FLANK - span // 2 : FLANK + span // 2 + 1], 1, np.float64)
        for span in DISORDER_SPANS
    ]
    return np.stack(means, 1)


def composition(windows: Windows) -> NDArray[np.float64]:
    """The share of each standard amino acid among a window's residues."""
    cells = windows + len(ALPHABET) * np.arange(len(windows))[:, None]
    counts = np.bincount(cells.ravel(), minlength=len(windows) * len(ALPHABET))
    counts = counts.reshape(-1, len(ALPHABET))
    return counts[:, :_N_STANDARD] / (WIDTH - counts[:, _BEYOND_END, None])


class Neighbours:
    """Labelled windows, each distinct, and the search among them.

    The summed BLOSUM62 scores of all pairs are one product: the queries' one-hot rows, which are
    sparse, times the labelled windows' score profiles. It is in integers, and so exact.
    """

    def __init__(self, positives: Windows, negatives: Windows) -> None:
        wanted = np.round(np.multiply(NEIGHBOUR_SHARES, len(positives) + len(negatives)))
        most = min(len(positives), len(negatives)) - 1
        self.k = wanted.clip(1, most).astype(np.int64)
        self._profiles = [
            np.ascontiguousarray(BLOSUM62[windows].reshape(len(windows), -1).T)
            for windows in (positives, negatives)
        ]

    def ratios(self, windows: Windows) -> NDArray[np.float64]:
        """For each k: mean distance to the k nearest positives, over that to the negatives."""
        positive, negative = (self._distances(windows, profiles) for profiles in self._profiles)
        return positive / negative

    def _distances(self, windows: Windows, profiles: NDArray[np.int16]) -> NDArray[np.float64]:
        sums = np.empty((len(windows), len(self.k)))
        step = max(1, _BLOCK_PAIRS // profiles.shape[1])
        for start in range(0, len(windows), step):
            sums[start : start + step] = self._best_sums(windows[start : start + step], profiles)
        lowest, highest = BLOSUM62.min(), BLOSUM62.max()
        return 1 - (sums / (self.k * WIDTH) - lowest) / (highest - lowest)

    def _best_sums(self, windows: Windows, profiles: NDArray[np.int16]) -> NDArray[np.int64]:
        # numpy selects among 32-bit numbers with vector instructions on every recent x86.
        scores = (_one_hot(windows) @ profiles).astype(np.int32)
        kept = self.k[-1] + 1
        scores.partition(-kept, axis=1)
        best = np.sort(scores[:, -kept:], axis=1)[:, ::-1]
        # Nothing scores above the window itself. It is never its own neighbour: not in training,
        # and not later, when that would amount to looking a known site up.
        is_labelled = best[:, :1] == BLOSUM62.diagonal()[windows].sum(1, keepdims=True)
        return np.where(is_labelled, best[:, 1:], best[:, :-1]).cumsum(1)[:, self.k - 1]


def feature_matrix(sites: Sites, neighbours: Neighbours) -> NDArray[np.float64]:
    return np.hstack([neighbours.ratios(sites.windows), sites.disorder, composition(sites.windows)])


def _one_hot(windows: Windows) -> csr_array:
    columns = (windows + len(ALPHABET) * np.arange(WIDTH)).ravel()
    starts = np.arange(0, len(columns) + 1, WIDTH)
    shape = (len(windows), WIDTH * len(ALPHABET))
    return csr_array((np.ones(len(columns), np.int16), columns, starts), shape)
