"""Proteins packed end to end as the network's input.

Packing wastes a few gap rows on each protein, whatever the mix of lengths, so no sorting is needed
and results come out in the order of the input.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lmphos.proteins.sites import SiteLayout, byte_table

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
GAP_TOKEN = 0
UNKNOWN_TOKEN = len(AMINO_ACIDS) + 1
N_TOKENS = UNKNOWN_TOKEN + 1
N_FEATURES = 12
WINDOW_FLANK = 7
# The widest reach of one convolution, so that none sees the next protein.
RESIDUE_GAP = 16
SITE_GAP = 8
# Long enough to hold a signal or transit peptide.
N_TERMINAL_RESIDUES = 32

_TOKEN_OF_BYTE = np.full(256, UNKNOWN_TOKEN)
_TOKEN_OF_BYTE[list(AMINO_ACIDS.encode())] = np.arange(1, UNKNOWN_TOKEN)
_TOKEN_OF_BYTE[ord("_")] = GAP_TOKEN
_ENDS_PEPTIDE = byte_table("KR_")


class Packed(NamedTuple):
    """Two tracks with gaps between proteins: one row a residue, and one row a site."""

    tokens: Tensor  # residue track
    residue_bounds: Tensor  # three for each protein: its start, its N-terminus's end, its end
    residue_of_row: Tensor  # site track: the site's row in the residue track
    protein_of_row: Tensor
    features: Tensor
    site_bounds: Tensor  # two for each protein: its first row, and the row after its last
    site_rows: Tensor  # the rows of the site track that are not gaps
    # Narrower in a batch of peptides, where a convolution that reaches further finds nothing.
    residue_gap: int
    site_gap: int

    def to(self, device: torch.device) -> "Packed":
        tensors = {name: part for name, part in self._asdict().items() if isinstance(part, Tensor)}
        return self._replace(**{n: t.to(device, non_blocking=True) for n, t in tensors.items()})  # type: ignore[arg-type]


def pack(sequences: Sequence[str]) -> Packed:
    residue_gap = min(max(max(map(len, sequences)) - 1, WINDOW_FLANK), RESIDUE_GAP)
    layout = SiteLayout.of(sequences, residue_gap)
    tokens = np.full(_rounded_up(len(layout.text), 256), GAP_TOKEN)
    tokens[: len(layout.text)] = _TOKEN_OF_BYTE[layout.text]
    n_termini = np.minimum(layout.lengths, N_TERMINAL_RESIDUES)
    residue_bounds = layout.starts[:, None] + np.stack(
        [0 * n_termini, n_termini, layout.lengths], 1
    )

    counts = layout.counts
    site_gap = int(np.clip(counts.max() - 1, 1, SITE_GAP))
    site_rows = np.arange(len(layout.offsets)) + site_gap * layout.owners
    site_ends = np.cumsum(counts + site_gap) - site_gap
    n_rows = _rounded_up(int(site_ends[-1]) + 1, 64)
    residue_of_row = np.full(n_rows, residue_gap)
    residue_of_row[site_rows] = layout.offsets
    protein_of_row = np.zeros(n_rows, np.int64)
    protein_of_row[site_rows] = layout.owners
    features = np.zeros((n_rows, N_FEATURES), np.float32)
    features[site_rows] = _site_features(layout)

    site_bounds = np.stack([site_ends - counts, site_ends], 1)
    arrays = (
        tokens,
        residue_bounds,
        residue_of_row,
        protein_of_row,
        features,
        site_bounds,
        site_rows,
    )
    return Packed._make([*map(torch.from_numpy, arrays), residue_gap, site_gap])


def _rounded_up(size: int, least_step: int) -> int:
    """Sizes from a short list: the convolution library compiles and keeps a kernel for each."""
    step = max(least_step, 1 << max(size.bit_length() - 5, 0))
    return -(-size // step) * step


def _site_features(layout: SiteLayout) -> NDArray[np.float64]:
    """Log distances to the termini and to tryptic cuts: what MS can see shapes what is known."""
    cuts = np.flatnonzero(_ENDS_PEPTIDE[layout.text])
    after = np.searchsorted(cuts, layout.offsets)
    # Gap bytes count as cuts, so the second cut on either side exists and is never a neighbour's.
    left2, left, right, right2 = (cuts[after + step] for step in (-2, -1, 0, 1))
    lengths, positions = layout.lengths[layout.owners], layout.positions
    to_ends = np.stack([positions, lengths - positions + 1, lengths], 1)
    tryptic = np.stack(
        [
            layout.offsets - left,
            right - layout.offsets,
            right - left,
            right - left2,
            right2 - left,
            right2 - left2,
        ],
        1,
    )
    return np.hstack(
        [
            # Capped at the longest training proteins, so that titin is not an extrapolation.
            np.log(np.minimum(to_ends, 4000)) - [5.5, 5.5, 6.5],
            np.log(np.minimum(tryptic, 300)) - [2, 2, 3, 3.3, 3.3, 3.6],
            np.exp(-to_ends[:, :2] / 20) * 3,
            (positions / lengths * 2 - 1)[:, None],
        ]
    )
