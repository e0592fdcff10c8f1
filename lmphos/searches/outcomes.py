"""The outcome of every row of the tables, counted for each file."""

from collections import Counter, defaultdict
from dataclasses import replace

import polars as pl
import pyarrow as pa

from lmphos.searches.results import Results
from lmphos.searches.summaries import ALWAYS_LISTED

# These follow from the tables. Any other outcome is of rows that never entered them.
_FROM_TABLES = {*ALWAYS_LISTED, "no_q_value", "lower_rank", "repeated_spectrum", "repeated_peak"}
_FROM_TABLES |= {"rejected_by_engine", "unknown_modification", "removed_from_table"}


def recount(results: Results) -> Results:
    """With outcomes that follow the tables' `accepted`, before any mapping to a FASTA."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    n_phospho: Counter[str] = Counter()
    for table in (results.psms, results.site_rows):
        for source, outcome, is_phospho, size in _count(results, table).rows() if table else ():
            counts[source][outcome] += size
            n_phospho[source] += size * (is_phospho and outcome == "accepted")
    files = []
    for file in results.files:
        skipped = {key: n for key, n in file.outcomes.items() if n and key not in _FROM_TABLES}
        outcomes = dict.fromkeys(ALWAYS_LISTED, 0) | dict(counts[file.source]) | skipped
        if (missing := file.rows_read - sum(outcomes.values())) > 0:
            outcomes["removed_from_table"] = missing
        notes = {key: n for key, n in file.notes.items() if n}
        notes["accepted_phospho"] = n_phospho[file.source]
        files.append(
            replace(file, rows_read=sum(outcomes.values()), outcomes=outcomes, notes=notes)
        )
    return replace(results, files=files)


def _count(results: Results, table: pa.Table) -> pl.DataFrame:
    """The rows of each source, outcome and kind of peptide. A site row is a phosphate's."""
    is_of_psms = "set_aside" in table.column_names
    rows = pl.DataFrame(table.select(["accepted", "is_decoy", "is_contaminant"])).with_columns(
        results.origins(table)["source"],
        set_aside=pl.Series(table["set_aside"].dictionary_encode()) if is_of_psms else None,
        has_q_value=pl.Series(table["q_value"].is_valid()),
        is_phospho=pl.Series(table["n_phosphates"]).fill_null(0) > 0 if is_of_psms else True,
    )
    outcome = pl.coalesce(
        pl.when("accepted").then(pl.lit("accepted")),
        pl.when("is_decoy").then(pl.lit("decoy")),
        pl.when("is_contaminant").then(pl.lit("contaminant")),
        pl.col("set_aside").cast(pl.String),
        pl.when("has_q_value").then(pl.lit("above_fdr")).otherwise(pl.lit("no_q_value")),
    )
    kinds = rows.group_by(rows.columns, maintain_order=True).len()
    kinds = kinds.select("source", outcome.alias("outcome"), "is_phospho", "len")
    return kinds.sort(pl.col("outcome") != "no_q_value", maintain_order=True)
