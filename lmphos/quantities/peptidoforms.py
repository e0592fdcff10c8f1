"""Where a peptidoform's phosphates are, as all the runs of a study say together."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pyarrow as pa

from lmphos.columns.arrays import Floats, Indexes, encode, flags_of, sums_by
from lmphos.columns.frames import best_rows, collect, group
from lmphos.peptides.proforma import read_proforma, with_phosphates_at, write_proforma
from lmphos.quantities.labels import without_labels
from lmphos.readers.searches import has_scans
from lmphos.schemas.core import PEPTIDE_SITES
from lmphos.searches.psms import count_phosphates
from lmphos.searches.results import Results
from lmphos.sites.calls import IS_LOCALIZED, IS_QUANTIFIED
from lmphos.sites.leaders import razor_groups
from lmphos.sites.merging import Merged
from lmphos.sites.thresholds import PLAUSIBLE


@dataclass(frozen=True)
class Peptidoforms:
    """They are numbered without their isotopic labels. A PSM with no phosphate has -1."""

    names: pa.Array
    isomers: Indexes  # a number that those share which differ only in the phosphates' places
    is_mapped: np.ndarray
    sites: pl.DataFrame  # `form`, `leader`, `multiplicity` and `ms_status`, where it is quantified
    # For each row of the PSM table
    written: Indexes
    placed: Indexes  # the same, unless the localizer contradicts the engine
    label: Indexes  # as `without_labels` gives it
    certainty: Floats  # the sum of the probabilities at its places

    @classmethod
    def of(cls, merged: Merged, psms: pa.Table) -> "Peptidoforms":
        """`psms` has the rows of the results that were merged, accepted or not."""
        accepted = np.flatnonzero(flags_of(psms["accepted"]))
        places, moved = _places(merged)
        written, texts = encode(psms["peptidoform"])
        is_used = np.zeros(len(texts), bool)
        is_used[written[count_phosphates(psms) > 0]] = True
        moved_rows = accepted[moved["psm_id"].unique().sort().to_numpy()]
        rewritten = _rewritten(psms, moved_rows, moved)

        peptides = read_proforma(pa.concat_arrays([texts.filter(is_used), rewritten]))
        peptides, labels = without_labels(peptides)
        forms, names = encode(write_proforma(peptides))
        bare = write_proforma(replace(peptides, marks=peptides.marks[~peptides.is_site_phosphate]))
        counts = np.bincount(peptides.marks.rows[peptides.is_site_phosphate], minlength=len(forms))
        isomers, n_phosphates = np.zeros((2, len(names)), np.int64)
        isomers[forms], n_phosphates[forms] = group(encode(bare)[0], counts)[0], counts

        spelling = np.where(is_used, np.cumsum(is_used) - 1, -1)[written]
        written, label = np.append(forms, -1)[spelling], np.append(labels, -1)[spelling]
        placed = written.copy()
        placed[moved_rows] = forms[len(forms) - len(rewritten) :]
        rows = accepted[places["psm_id"].to_numpy()]
        certainty = sums_by(rows, places["certainty"].to_numpy(), len(psms))

        sites = _sites(merged, places.with_columns(form=placed[rows]).filter(pl.col("form") >= 0))
        is_mapped = np.ones(len(names), bool)
        is_mapped[sites.filter(pl.col("leader").is_null())["form"].to_numpy()] = False
        sites = (
            sites.drop_nulls("leader")
            .filter(IS_QUANTIFIED)
            .group_by("form", "leader")  # in a repeat, two of its sites may be of one group
            .agg(ms_status=pl.col("status").max())
        )
        sites = sites.with_columns(multiplicity=n_phosphates[sites["form"].to_numpy()].clip(max=3))
        found = cls(names, isomers, is_mapped, sites, written, placed, label, certainty)
        return replace(found, placed=found._by_library_precursor(merged.mapped.results, psms))

    def _by_library_precursor(self, results: Results, psms: pa.Table) -> Indexes:
        """In DIA, one run's weak probabilities may favour another place than the sure runs'."""
        is_dia = np.array([not has_scans(file.format, file.is_dia) for file in results.files])
        is_quantified = self.is_quantified[self.placed]
        if not is_dia.any() or (is_quantified | (self.placed < 0)).all():
            return self.placed
        is_entered = is_dia[results.file_numbers(psms)] & flags_of(psms["spectrum"].is_valid())
        rows = np.flatnonzero(is_entered & (self.placed >= 0))
        precursors, distinct = encode(psms["spectrum"].take(rows))
        is_sure = (is_quantified & flags_of(psms["accepted"]))[rows]
        votes = pl.DataFrame({"precursor": precursors[is_sure], "form": self.placed[rows[is_sure]]})
        votes = votes.group_by("precursor", "form").len()
        votes = votes.with_columns(name=pl.Series(self.names)[votes["form"]])
        best = best_rows(votes, ["precursor"], ["len", "name"])
        usual = np.full(len(distinct), -1)
        usual[best["precursor"].to_numpy()] = best["form"].to_numpy()
        placed, is_open = self.placed.copy(), ~is_quantified[rows] & (usual[precursors] >= 0)
        placed[rows[is_open]] = usual[precursors[is_open]]
        return placed

    @property
    def is_quantified(self) -> np.ndarray:
        """With a last entry, False, for the number -1."""
        return np.bincount(self.sites["form"].to_numpy(), minlength=len(self.names) + 1) > 0


def _places(merged: Merged) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The PSM sites that have a phosphate, and those among them whose PSM is written otherwise.

    The engine's places stand, unless the localizer is sure of another or rules one out.
    """
    psm_sites, assigned = merged.localization.psm_sites, pl.col("assigned")
    is_ruled_out = assigned & (pl.col("probability") < PLAUSIBLE).fill_null(False)
    certainty = pl.coalesce("probability", IS_LOCALIZED.cast(pl.Float64)).alias("certainty")
    columns = ["psm_id", *PEPTIDE_SITES.key, "status", certainty]
    contradicted = psm_sites.filter(is_ruled_out | (IS_LOCALIZED & ~assigned))
    is_moved = pl.col("psm_id").is_in(collect(contradicted.select("psm_id"))["psm_id"].implode())
    merits = [IS_LOCALIZED, assigned & ~is_ruled_out, certainty, assigned]
    moved = (
        collect(psm_sites.filter(is_moved))
        .sort([*merits, "offset"], descending=True)
        .filter(pl.int_range(pl.len()).over("psm_id") < pl.col("n_phosphates"))
        .select(columns)
    )
    return pl.concat([collect(psm_sites.filter(assigned, ~is_moved).select(columns)), moved]), moved


def _rewritten(psms: pa.Table, moved_rows: Indexes, moved: pl.DataFrame) -> pa.Array:
    """The moved PSMs' peptidoforms, in the order of `psm_id`."""
    rows = psms.select(["peptidoform", "peptide"]).take(moved_rows)
    placement = moved.select(pl.col("psm_id").rank("dense") - 1, "offset")
    return with_phosphates_at(rows["peptidoform"], rows["peptide"], [placement])[0].combine_chunks()


def _sites(merged: Merged, places: pl.DataFrame) -> pl.DataFrame:
    """Each peptidoform's sites, with the best `status` that any PSM gives, and their group."""
    best = collect(
        places.lazy()
        .group_by("form", "offset")
        .agg(pl.col("status").max(), pl.col("peptide_id").min())
    )
    sequences = merged.mapped.mapping.peptides["sequence_id"][best["peptide_id"]]
    groups = razor_groups(merged.localization.site_map.site_locations, merged.sites, merged.mapped)
    return best.with_columns(sequences).join(groups, ["sequence_id", "offset"], "left")
