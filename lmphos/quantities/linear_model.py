"""Least squares for every site at once, each on the samples in which it has a value."""

from dataclasses import dataclass

import numpy as np

from lmphos.columns.arrays import Flags, Floats, Indexes

_CELLS_AT_ONCE = 400_000  # so that each step stays in the processor's cache
_ZERO = 1e-9


@dataclass(frozen=True)
class Fit:
    """The first two have a row for each contrast, with NaN where a site cannot estimate it."""

    effects: Floats
    unscaled_variances: Floats  # of the effects, in units of a site's residual variance
    residual_squares: Floats
    degrees_of_freedom: Floats


def fit(values: Floats, design: Floats, blocks: Indexes | None, contrasts: Floats) -> Fit:
    """`values` and `design` have a row for each sample, and `contrasts` one for each contrast.

    Blocks get no columns: their means are taken out, so that many pairs cost no more than a few.
    """
    n_terms = design.shape[1]
    width = max(len(design), n_terms**2, 0 if blocks is None else (blocks.max() + 1) * n_terms)
    step = max(_CELLS_AT_ONCE // int(width), 256)
    is_one_way = blocks is None and (design >= 0).all() and (design.sum(axis=1) == 1).all()
    model = _OneWay(design) if is_one_way else _General(design, blocks)
    starts = range(0, max(values.shape[1], 1), step)
    parts = [model.fit(values[:, start : start + step], contrasts) for start in starts]
    return Fit(*(np.concatenate(columns, axis=-1) for columns in zip(*parts, strict=True)))


_Part = tuple[Floats, Floats, Floats, Floats]


def _split(values: Floats) -> tuple[Flags, Floats]:
    is_given = ~np.isnan(values)
    return is_given, values if is_given.all() else np.where(is_given, values, 0)


def _squares(residuals: Floats, is_given: Flags) -> Floats:
    residuals *= is_given
    return np.einsum("ij,ij->j", residuals, residuals)


class _OneWay:
    """Each sample is of one condition, whose estimate is a mean."""

    def __init__(self, design: Floats) -> None:
        self._design, self._condition = design, design.argmax(axis=1)

    def fit(self, values: Floats, contrasts: Floats) -> _Part:
        is_given, values = _split(values)
        counts = self._design.T @ is_given
        inverse = 1 / np.maximum(counts, 1)
        means = (self._design.T @ values) * inverse
        unknown = np.where(abs(contrasts) @ (counts == 0) > 0, np.nan, 0)
        squares = _squares(values - np.take(means.T, self._condition, axis=1).T, is_given)
        freedom = counts.sum(axis=0) - (counts > 0).sum(axis=0)
        return contrasts @ means + unknown, contrasts**2 @ inverse + unknown, squares, freedom


class _General:
    def __init__(self, design: Floats, blocks: Indexes | None) -> None:
        self._design, self._blocks = design, blocks
        self._products = np.einsum("ni,nj->ijn", design, design).reshape(-1, len(design))
        if blocks is not None:
            from scipy import sparse

            n_samples, n_terms = design.shape
            self._in_block = sparse.csr_array((np.ones(n_samples), (blocks, np.arange(n_samples))))
            samples, terms = design.nonzero()
            self._terms_in_block = sparse.csr_array(
                (design[samples, terms], (blocks[samples] * n_terms + terms, samples)),
                ((blocks.max() + 1) * n_terms, n_samples),
            )

    def fit(self, values: Floats, contrasts: Floats) -> _Part:
        is_given, values = _split(values)
        n_terms = self._design.shape[1]
        # Sites with every value have one set of equations.
        weights = (is_given[:, :1] if is_given.all() else is_given).astype(np.float64)
        gram = (self._products @ weights).T.reshape(-1, n_terms, n_terms)
        freedom, shares = weights.sum(axis=0), None
        if self._blocks is not None:
            sizes = self._in_block @ weights
            shares = 1 / np.maximum(sizes, 1)
            sums = (self._terms_in_block @ weights).reshape(len(sizes), n_terms, -1)
            gram = gram - np.einsum("bis,bjs->sij", sums * shares[:, None], sums)
            freedom = freedom - (sizes > 0).sum(axis=0)
        values = self._within_blocks(values, shares) * is_given

        eigenvalues, vectors = np.linalg.eigh(gram)
        is_known = eigenvalues > _ZERO * len(values)
        inverse = is_known / np.where(is_known, eigenvalues, 1)
        rotated = (values.T @ self._design)[:, None, :] @ vectors * inverse[:, None, :]
        coefficients = (rotated @ vectors.transpose(0, 2, 1))[:, 0].T
        loadings = (contrasts @ vectors) ** 2
        unknown = np.where((loadings * ~is_known[:, None]).sum(axis=2).T > _ZERO, np.nan, 0)
        fitted = self._within_blocks(self._design @ coefficients * is_given, shares)
        every_site = np.zeros(values.shape[1])
        return (
            contrasts @ coefficients + unknown,
            (loadings * inverse[:, None]).sum(axis=2).T + unknown + every_site,
            _squares(values - fitted, is_given),
            freedom - is_known.sum(axis=1) + every_site,
        )

    def _within_blocks(self, values: Floats, shares: Floats | None) -> Floats:
        return (
            values if shares is None else values - (self._in_block @ values * shares)[self._blocks]
        )
