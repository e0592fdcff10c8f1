"""Where a real peptide's predictions stand among those of real peptides of like composition."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lmphos.columns.arrays import Floats
from lmphos.peptides.digestion import (
    PROTEASES,
    TRYPSIN,
    Offsets,
    Protease,
    digest,
    find_cuts,
    owners_of,
    within_one_protein,
)
from lmphos.proteins.sites import SiteLayout
from lmphos.rescoring.composition import (
    AMINO_ACIDS,
    composition_terms,
    count_residues,
    least_squares,
)

_MOST_PHOSPHATES = 3  # a peptide with more is scored as if it had this many
_MOST_MISSED = 2  # likewise for missed cleavages
_LENGTHS = (13, 21, 33)
_FEWEST_PEERS = 1000  # a rarer shape is compared with all shapes
_STRATA, _SMALLEST_STRATUM = 8, 500
_KINDS = np.array(
    [[float(a in kind) for kind in ("S", "T", "P", "R", "DE", "K", "CFILMVW")] for a in AMINO_ACIDS]
)
_SEARCH_ENZYMES = (
    *PROTEASES,
    TRYPSIN._replace(never_before=""),
    Protease("chymotrypsin, strict", after="FWY", never_before="P"),
    Protease("Glu-C, in phosphate", after="DE"),
    Protease("Lys-N", before="K"),
    Protease("LysargiNase", before="KR"),
)


@dataclass(frozen=True)
class Predicted:
    """Proteins, and the probability of each site of `layout`."""

    layout: SiteLayout
    probability: NDArray[np.floating]


class Peptides(NamedTuple):
    """Stretches of the text of some `Predicted` proteins."""

    proteins: Predicted
    starts: Offsets
    ends: Offsets

    def take(self, rows: NDArray) -> "Peptides":
        return Peptides(self.proteins, self.starts[rows], self.ends[rows])

    def sites(self) -> tuple[Offsets, Offsets]:
        """The index of each peptide's first site, and its number of sites."""
        first, last = np.searchsorted(self.proteins.layout.offsets, [self.starts, self.ends])
        return first, last - first


def percentiles(matched: Peptides, n_phosphates: NDArray, weights: Floats, size: int) -> Floats:
    """The percentile of each matched peptide among about `size` that the search could have offered.

    `weights` says for how many of the FASTA's target proteins each predicted protein stands.
    """
    protease = _protease_of(matched)
    cuts = find_cuts(matched.proteins.layout, protease or Protease("none"))
    reference = _offered(matched, protease, cuts, weights, size)
    reference_terms, reference_sites = _terms(reference, cuts), reference.sites()[1]
    shape, reference_shape = _shape(matched, cuts), _shape(reference, cuts)

    n_phosphates = np.clip(np.minimum(n_phosphates, matched.sites()[1]), 1, _MOST_PHOSPHATES)
    prior = np.empty(len(shape))
    for k in np.unique(n_phosphates):
        values, usable = _placement_odds(reference, k), reference_sites >= k
        has_peers = np.bincount(reference_shape[usable], minlength=shape.max() + 1) >= _FEWEST_PEERS
        family = np.where(has_peers[shape], shape, -1)
        for number in np.unique(family[n_phosphates == k]):
            rows = (n_phosphates == k) & (family == number)
            peers = usable & ((reference_shape == number) | (number < 0))
            terms, own = reference_terms[peers], matched.take(rows)
            slopes = least_squares(terms, values[peers])
            prior[rows] = _percentile(
                _placement_odds(own, k), _terms(own, cuts) @ slopes, values[peers], terms @ slopes
            )
    return prior


def _shape(peptides: Peptides, cuts: Offsets) -> Offsets:
    """A number for each combination of a range of lengths and of missed cleavages."""
    missed = np.minimum(_missed_cleavages(peptides, cuts), _MOST_MISSED)
    shapes = np.arange((len(_LENGTHS) + 1) * (_MOST_MISSED + 1)).reshape(-1, _MOST_MISSED + 1)
    return shapes[np.digitize(peptides.ends - peptides.starts, _LENGTHS), missed]


def _placement_odds(peptides: Peptides, k: int) -> Floats:
    """log(sum over every placement of k phosphates of the product of its sites' odds) / k.

    It ignores which sites the engine marked: in a wrong match, those are arbitrary.
    """
    probability = np.clip(peptides.proteins.probability, 1e-4, 0.99)
    first, n_sites = peptides.sites()
    sums = np.zeros((k + 1, len(first)))
    sums[0] = 1
    for step in range(n_sites.max(initial=0)):
        rows = np.flatnonzero(n_sites > step)
        site = probability[first[rows] + step]
        sums[1:, rows] += sums[:-1, rows] * (site / (1 - site))
    return np.log(sums[k] + 1e-12) / k


def _terms(peptides: Peptides, cuts: Offsets) -> Floats:
    layout, starts, ends = peptides.proteins.layout, peptides.starts, peptides.ends
    counts = count_residues(layout.text, starts, ends)
    by_kind = counts @ _KINDS
    shares, pairs = by_kind / (ends - starts)[:, None], np.triu_indices(_KINDS.shape[1])
    return np.column_stack(
        [
            composition_terms(counts, ends - starts),
            10 * shares[:, pairs[0]] * shares[:, pairs[1]],  # a motif takes two kinds of residue
            np.log(by_kind[:, 2:5] + 0.5),
            np.log(np.cumsum(counts[:, :3], axis=1) + 0.5),
            np.log(np.maximum(counts[:, :3].sum(axis=1) - 2, 0) + 0.5),
            _missed_cleavages(peptides, cuts)[:, None] > np.arange(_MOST_MISSED),
            np.isin(starts, layout.starts),
            np.isin(ends, layout.starts + layout.lengths),
        ]
    )


def _percentile(value: Floats, expected: Floats, values: Floats, expectations: Floats) -> Floats:
    """Of `value - expected`, among the reference peptides of which about as much is expected."""
    if not len(values):
        return np.full(len(value), 0.5)
    n_strata = int(np.clip(len(values) // _SMALLEST_STRATUM, 1, _STRATA))
    edges = np.quantile(expectations, np.arange(1, n_strata) / n_strata)
    strata, reference_strata = np.digitize(expected, edges), np.digitize(expectations, edges)
    percentile = np.empty(len(value))
    for stratum in np.unique(strata):
        rows = strata == stratum
        residuals = np.sort((values - expectations)[reference_strata == stratum])
        below = np.searchsorted(residuals, (value - expected)[rows])
        percentile[rows] = (below + 0.5) / (len(residuals) + 1)
    return percentile


def _offered(
    matched: Peptides, protease: Protease | None, cuts: Offsets, weights: Floats, size: int
) -> Peptides:
    """A random sample of the peptides with a site, as the search cut and sized them."""
    random = np.random.default_rng(0)
    layout, lengths = matched.proteins.layout, matched.ends - matched.starts
    size = min(size, len(layout.text))
    if protease:
        missed = int(np.quantile(_missed_cleavages(matched, cuts), 0.99))
        starts, ends = digest(layout, protease, min(missed, 2 * _MOST_MISSED))
    else:
        starts = random.integers(len(layout.text), size=4 * size)
        ends = starts + random.choice(lengths, len(starts))
    sized = (ends - starts >= lengths.min()) & (ends - starts <= lengths.max())
    peptides = Peptides(matched.proteins, starts, ends).take(sized)
    usable = within_one_protein(layout, peptides.starts, peptides.ends) & (peptides.sites()[1] > 0)
    chance = weights[owners_of(layout, peptides.starts)] * usable
    # As many of each shape, and within one each peptide as often as its weight asks.
    shape = _shape(peptides, cuts)
    totals = np.bincount(shape, chance)
    chance *= np.minimum(1, size / max(int((totals > 0).sum()), 1) / np.maximum(totals, 1))[shape]
    copies = (chance + random.random(len(chance))).astype(np.int64)
    return peptides.take(np.repeat(np.arange(len(copies)), copies))


def _missed_cleavages(peptides: Peptides, cuts: Offsets) -> Offsets:
    return np.searchsorted(cuts, peptides.ends) - np.searchsorted(cuts, peptides.starts, "right")


def _protease_of(matched: Peptides) -> Protease | None:
    """The most specific protease that explains most of the peptides' ends, if one does."""
    text = matched.proteins.layout.text
    ends = np.clip(np.concatenate([matched.starts, matched.ends]), 1, len(text) - 1)
    anywhere = text[:100_000]
    explained = [
        protease.cuts_between(text[ends - 1], text[ends]).mean()
        - protease.cuts_between(anywhere[:-1], anywhere[1:]).mean()
        for protease in _SEARCH_ENZYMES
    ]
    return _SEARCH_ENZYMES[np.argmax(explained)] if max(explained) > 0.5 else None
