"""A sequence feature that decoys and wrong target matches share, by construction.

A wrong target match is a real peptide that a spectrum chose for its mass and its residues, not for
its place in a protein. So the feature is a percentile: that of the peptide's predictions among
real peptides of like composition. For a wrong match it is uniform, whatever compositions the
spectra favour. A decoy is given a uniform number, and its sequence is never predicted.
"""

import hashlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Floats, Indexes, encode, flags_of, group, join, numbers_of
from lmphos.peptides.mapping import Mapping
from lmphos.proteins.proteome import Proteome
from lmphos.proteins.sites import SiteLayout
from lmphos.rescoring.reference import Peptides, Predicted, percentiles
from lmphos.searches.psms import count_phosphates
from lmphos.sites.peptide_sites import SiteIndex

SAMPLED_PROTEINS = 1500
_REFERENCE_PEPTIDES = 200_000


def uniform_by_peptide(peptides: pa.ChunkedArray, salt: str) -> Floats:
    """The distinct peptides, I and L aside, spread evenly from 0 to 1, in `salt`'s order."""
    from pandas.util import hash_array

    codes, distinct = encode(peptides.fill_null(""))
    texts = pc.replace_substring(distinct, "I", "L").to_numpy(zero_copy_only=False)
    hashes = hash_array(texts, hash_key=hashlib.sha256(salt.encode()).hexdigest()[:16])
    distinct_hashes, ranks = np.unique(hashes, return_inverse=True)
    return (ranks[codes] + 0.5) / len(distinct_hashes)


class TargetSample:
    """Target proteins of every length that stand for all those which the results do not name."""

    def __init__(self, proteome: Proteome) -> None:
        self._lengths = np.array([len(protein.sequence) for protein in proteome.proteins])
        self._targets = np.flatnonzero(proteome.is_target)
        by_length = self._targets[np.argsort(self._lengths[self._targets], kind="stable")]
        size = min(SAMPLED_PROTEINS, len(by_length))
        self.proteins = by_length[((np.arange(size) + 0.5) * len(by_length) / size).astype(int)]

    def completing(self, named: Indexes) -> tuple[Indexes, Floats]:
        """The named and the sampled proteins, and for how many proteins each one stands."""
        proteins = np.union1d(named, self.proteins)
        is_named = np.isin(proteins, named)
        unnamed_residues = self._lengths[np.setdiff1d(self._targets, named)].sum()
        sampled_residues = max(self._lengths[proteins[~is_named]].sum(), 1)
        return proteins, np.where(is_named, 1, unnamed_residues / sampled_residues)


class FairPrior:
    """`predictions` covers the target phosphopeptides' proteins, and those of any sample."""

    COLUMNS = ("peptide", "n_phosphates", "is_decoy")

    def __init__(self, mapping: Mapping, predictions: pa.Table, seed: int) -> None:
        self._mapping, self._seed = mapping, seed
        self._site_protein = SiteIndex(predictions, mapping.proteome).protein
        self._probability = numbers_of(predictions["probability"])
        self._n_places = mapping.n_places
        # A shared peptide takes its first place: its best one would flatter wrong targets.
        self._first_place = np.cumsum(self._n_places) - self._n_places

    def of(self, psms: pa.Table, entry: Indexes, sample: TargetSample | None) -> Floats:
        """For some PSMs and their entries in the mapping. NaN without a phosphate.

        With no `sample`, their own proteins are the reference, and a target that the FASTA
        lacks gets NaN. That spares predictions where nothing will be learnt.
        """
        n_phosphates = count_phosphates(psms)
        is_decoy = flags_of(psms["is_decoy"])
        is_real = ~is_decoy & (self._n_places[entry] > 0)
        drawn = (n_phosphates > 0) & (is_decoy if sample is None else ~is_real)
        prior = np.full(len(psms), np.nan)
        # Repeats of a decoy share one number, as the repeats of a wrong target do.
        prior[drawn] = uniform_by_peptide(psms["peptide"].filter(drawn), f"prior {self._seed}")
        real = np.flatnonzero((n_phosphates > 0) & is_real)
        if len(real):
            codes, first = group(entry[real], n_phosphates[real])
            lengths = pc.binary_length(psms["peptide"].take(real[first])).to_numpy()
            matched, weights = self._peptides(entry[real[first]], lengths, sample)
            size = _REFERENCE_PEPTIDES if sample else _REFERENCE_PEPTIDES // 8
            prior[real] = percentiles(matched, n_phosphates[real[first]], weights, size)[codes]
        return prior

    def _peptides(
        self, entries: Indexes, lengths: Indexes, sample: TargetSample | None
    ) -> tuple[Peptides, Floats]:
        mapping, place = self._mapping, self._first_place[entries]
        named = np.unique(mapping.protein[place])
        proteins, weights = sample.completing(named) if sample else (named, np.ones(len(named)))
        layout = SiteLayout.of([mapping.proteome.proteins[number].sequence for number in proteins])
        predicted = Predicted(layout, self._probability[join(proteins, self._site_protein)[1]])
        starts = layout.starts[np.searchsorted(proteins, mapping.protein[place])]
        starts += mapping.start[place]
        return Peptides(predicted, starts, starts + lengths), weights
