"""A sequence feature that decoys and wrong target matches share, by construction.

A wrong target match is a real peptide that a spectrum chose for its mass and its residues, not for
its place in a protein. So the feature is a percentile: that of the peptide's predictions among
real peptides of like composition. For a wrong match it is uniform, whatever compositions the
spectra favour. A decoy is given a uniform number, and its sequence is never predicted.
"""

import hashlib

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Floats, Indexes, encode, flags_of
from lmphos.columns.frames import group
from lmphos.peptides.mapping import Mapping
from lmphos.proteins.proteome import Proteome
from lmphos.proteins.sites import SiteLayout
from lmphos.rescoring.reference import Peptides, Predicted, percentiles
from lmphos.searches.psms import count_phosphates
from lmphos.sites.peptide_sites import predicted_sites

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

    def __init__(self, mapping: Mapping, predictions: pa.Table, seed: int) -> None:
        self._proteome, self._seed = mapping.proteome, seed
        self._sites = predicted_sites(predictions, mapping.proteome)
        # A shared peptide takes its first location: its best one would flatter wrong targets.
        firsts = mapping.locations.unique("peptide_id", keep="first")
        peptides = mapping.peptides.select("peptide_id", length=pl.col("peptide").str.len_bytes())
        self._peptides = peptides.join(firsts, "peptide_id", "left", maintain_order="left")
        self._peptide_id = mapping.peptide_id

    def of(self, psms: pa.Table, rows: Indexes, sample: TargetSample | None) -> Floats:
        """For these rows of the PSMs that were mapped. NaN without a phosphate.

        With no `sample`, their own proteins are the reference, and a target that the FASTA
        lacks gets NaN. That spares predictions where nothing will be learnt.
        """
        psms = psms.select(["peptide", "n_phosphates", "is_decoy"]).take(rows)
        peptides = self._peptides[self._peptide_id[rows]]
        n_phosphates, is_decoy = count_phosphates(psms), flags_of(psms["is_decoy"])
        is_real = ~is_decoy & peptides["protein_id"].is_not_null().to_numpy()
        drawn = (n_phosphates > 0) & (is_decoy if sample is None else ~is_real)
        prior = np.full(len(psms), np.nan)
        # Repeats of a decoy share one number, as the repeats of a wrong target do.
        prior[drawn] = uniform_by_peptide(psms["peptide"].filter(drawn), f"prior {self._seed}")
        real = np.flatnonzero((n_phosphates > 0) & is_real)
        if len(real):
            codes, first = group(peptides["peptide_id"][real], n_phosphates[real])
            matched, weights = self._in_proteins(peptides[real[first]], sample)
            size = _REFERENCE_PEPTIDES if sample else _REFERENCE_PEPTIDES // 8
            prior[real] = percentiles(matched, n_phosphates[real[first]], weights, size)[codes]
        return prior

    def _in_proteins(
        self, peptides: pl.DataFrame, sample: TargetSample | None
    ) -> tuple[Peptides, Floats]:
        holders = peptides["protein_id"].cast(pl.Int64).to_numpy()
        named = np.unique(holders)
        proteins, weights = sample.completing(named) if sample else (named, np.ones(len(named)))
        layout = SiteLayout.of([self._proteome.proteins[number].sequence for number in proteins])
        sites = self._sites.filter(pl.col("protein_id").is_in(proteins.tolist()))
        starts = layout.starts[np.searchsorted(proteins, holders)] + peptides["start"].to_numpy()
        ends = starts + peptides["length"].to_numpy()
        return Peptides(Predicted(layout, sites["prediction"].to_numpy()), starts, ends), weights
