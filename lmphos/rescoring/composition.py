"""What is known of a peptide whatever the order of its residues."""

import numpy as np
from numpy.typing import NDArray

from lmphos.peptides.digestion import Offsets, residues_of

AMINO_ACIDS = "STYACDEFGHIKLMNPQRVW"  # the site residues first

_COLUMN = np.full(256, len(AMINO_ACIDS))
_COLUMN[list(AMINO_ACIDS.encode())] = np.arange(len(AMINO_ACIDS))


def count_residues(text: NDArray[np.uint8], starts: Offsets, ends: Offsets) -> NDArray[np.int64]:
    """A row for each stretch of `text`, a column for each of `AMINO_ACIDS`."""
    residues, owners = residues_of(text, starts, ends)
    shape = len(starts), len(AMINO_ACIDS) + 1
    cells = np.ravel_multi_index((owners, _COLUMN[residues]), shape)
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)[:, :-1]


def composition_terms(counts: NDArray[np.number], lengths: Offsets) -> NDArray[np.float64]:
    """Regression terms that let a residue count for less in a longer peptide."""
    length = np.maximum(lengths, 1)[:, None]
    return np.hstack([counts / length, counts / np.sqrt(length), np.log(length), length**0])


def least_squares(terms: NDArray[np.float64], values: NDArray[np.float64]) -> NDArray:
    """With a slight ridge, since the terms are nearly collinear and a residue may be absent."""
    return np.linalg.solve(terms.T @ terms + 0.01 * np.eye(terms.shape[1]), terms.T @ values)
