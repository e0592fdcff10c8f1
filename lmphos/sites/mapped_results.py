"""The accepted rows of search results, placed in the FASTA, with an account of those that fail."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl
import pyarrow as pa

from lmphos.columns.arrays import flags_of
from lmphos.peptides.mapping import Mapping, map_peptides
from lmphos.proteins.proteome import Proteome
from lmphos.searches.results import Results
from lmphos.searches.summaries import FileSummary
from lmphos.sites.site_tables import SiteRows, place_site_rows

IS_UNMAPPED = (pl.col("n_locations") == 0) & ~pl.col("contaminant") & ~pl.col("ambiguous")

# Only these columns are kept, so that the whole PSM table need not stay in memory.
_OF_EVERY_PSM = ("source", "n_phosphates", "is_decoy", "set_aside", "q_value")
_FOR_LOCALIZATION = (
    *("retention_time", "candidates", "localization_kind", "false_localization_rate"),
    *("n_other_places", "accepted", "q_value_before", "engine_pep"),
)
_FOR_OUTPUTS = (
    "leading_protein",
    "source",
    "source_row",
    "run",
    "spectrum",
    "n_phosphates",
    "q_value",
)
_OUTCOME = ("sequence_id", "n_locations", "renamed", "contaminant")


@dataclass(frozen=True)
class MappedResults:
    results: Results  # with a few columns of its PSMs
    accepted: Results  # with the accepted PSMs alone, which are the rows of `mapping`
    mapping: Mapping
    site_rows: SiteRows  # the accepted ones
    outcomes: pl.DataFrame  # of mapping: for each accepted PSM, and then each site row
    unmapped_psms: pa.Table  # accepted, and with every column

    @classmethod
    def of(
        cls, results: Results, proteome: Proteome, with_peptidoforms: bool = False
    ) -> "MappedResults":
        everything, is_accepted = results.psms, flags_of(results.psms["accepted"])

        def accepted_rows(names: Sequence[str]) -> pa.Table:
            table = everything.select([name for name in names if name in everything.column_names])
            return table if is_accepted.all() else table.filter(is_accepted)

        mapping = map_peptides(accepted_rows(["peptide", "proteins", "is_decoy"]), proteome)
        site_rows = place_site_rows(
            results.site_rows.filter(results.site_rows["accepted"]), proteome
        )
        described = ("peptidoform", "score") if with_peptidoforms else ()
        psms = accepted_rows(_FOR_OUTPUTS + _FOR_LOCALIZATION + described)
        of_psms = mapping.of_rows(*_OUTCOME).with_columns(
            restated=False,
            ambiguous=False,
            is_site_row=False,
            source=results.origins(psms)["source"],
        )
        of_site_rows = site_rows.rows.select(*_OUTCOME, "restated", "ambiguous").with_columns(
            is_site_row=True, source=results.origins(site_rows.table)["source"]
        )
        is_unmapped = is_accepted.copy()
        is_unmapped[is_accepted] = of_psms.select(IS_UNMAPPED).to_series().to_numpy()
        return cls(
            replace(results, psms=everything.select(_OF_EVERY_PSM)),
            replace(results, psms=psms),
            mapping,
            site_rows,
            pl.concat([of_psms, of_site_rows.cast(of_psms.schema)]),
            everything.filter(is_unmapped),
        )

    def release_localizations(self) -> None:
        """Drops the columns that only `localize` and the PSMs' errors need."""
        psms = self.accepted.psms
        self.accepted.psms = psms.select(
            [n for n in psms.column_names if n not in _FOR_LOCALIZATION]
        )
        del psms
        pa.default_memory_pool().release_unused()

    def decoys(self) -> pa.Table:
        return self.results.psms.filter(self.results.psms["is_decoy"])

    def protein_names(self) -> list[str]:
        """The proteins with accepted evidence."""
        ids = pl.concat([self.mapping.protein_ids(), self.site_rows.locations["protein_id"]])
        return self.mapping.proteome.names_of(ids.unique())

    def proteins_with_coverage(self) -> pl.Series:
        """Those with evidence from a file that lists all that it identified."""
        sources = [file.source for file in self.results.files if file.shows_coverage]
        return self.mapping.protein_ids(
            self.outcomes["source"][: len(self.accepted.psms)].is_in(sources)
        )

    def file_summaries(self) -> list[FileSummary]:
        """Each file's summary, with the rows that have no location taken out of `accepted`."""
        losses = {"unmapped": IS_UNMAPPED, "contaminant": pl.col("contaminant")}
        if self.outcomes["ambiguous"].any():
            losses["ambiguous_gene"] = pl.col("ambiguous")
        noted = {"mapped_by_sequence": pl.col("renamed"), "position_from_fasta": pl.col("restated")}
        sums = {name: flag.sum() for name, flag in (losses | noted).items()}
        by_source = self.outcomes.group_by("source").agg(**sums)
        by_name = by_source.rows_by_key("source", named=True, unique=True)
        summaries = []
        for summary in self.results.files:
            outcomes, counts = Counter(summary.outcomes), Counter(by_name.get(summary.source))
            for outcome in losses:
                outcomes[outcome] += counts[outcome]
                outcomes["accepted"] -= counts[outcome]
            notes = summary.notes | {note: counts[note] for note in noted if counts[note]}
            summaries.append(replace(summary, outcomes=dict(outcomes), notes=notes))
        return summaries

    def unmapped_rows(self) -> pa.Table:
        """The accepted PSMs, and then the site rows, that have no place in the FASTA."""
        tables, site_rows = [self.unmapped_psms], self.site_rows
        if len(site_rows.table):
            is_lost = site_rows.rows.select(IS_UNMAPPED | pl.col("ambiguous")).to_series()
            tables.append(site_rows.table.filter(is_lost.to_numpy()))
        return pa.concat_tables(tables, promote_options="default").replace_schema_metadata()
