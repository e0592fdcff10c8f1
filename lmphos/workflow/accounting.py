"""What became of every row: counted, logged, and kept as JSON."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from lmphos.columns.arrays import encode, flags_of
from lmphos.files.atomic import atomic
from lmphos.files.provenance import stamp
from lmphos.files.stored import PathLike
from lmphos.searches.psms import TOOL_FDR, count_phosphates
from lmphos.searches.results import Results

log = logging.getLogger(__name__)

MAX_LOGGED_FILES = 20

_ALWAYS = ("accepted", "decoy", "contaminant", "above_fdr", "unmapped")
# These follow from the tables. Any other outcome is of rows that never entered them.
_FROM_TABLES = {*_ALWAYS, "no_q_value", "lower_rank", "repeated_spectrum", "rejected_by_engine"}
_FROM_TABLES |= {"repeated_peak", "unknown_modification"}
_WORDS = {"above_fdr": "above the FDR", "no_q_value": "with no q-value"}


def recount(results: Results) -> Results:
    """With outcomes that follow the tables' `accepted`, before any mapping to a FASTA."""
    counts = _count(results.psms) | _count(results.site_rows)
    files = []
    for file in results.files:
        found = counts.get(file.source, Counter())
        n_phospho = found.pop("phospho", 0)
        skipped = {key: n for key, n in file.outcomes.items() if n and key not in _FROM_TABLES}
        skipped.pop("removed_from_table", None)
        outcomes = dict.fromkeys(_ALWAYS, 0) | dict(found) | skipped
        if (missing := file.rows_read - sum(outcomes.values())) > 0:
            outcomes["removed_from_table"] = missing
        notes = {key: n for key, n in file.notes.items() if n} | {"accepted_phospho": n_phospho}
        files.append(
            replace(file, rows_read=sum(outcomes.values()), outcomes=outcomes, notes=notes)
        )
    return replace(results, files=files)


def _count(table: pa.Table) -> dict[str, Counter[str]]:
    names = ["accepted", "decoy", "contaminant", "no_q_value", "above_fdr"]
    tests = [flags_of(table[column]) for column in ("accepted", "is_decoy", "is_contaminant")]
    is_phospho = tests[0]
    if "set_aside" in table.column_names:
        reason_codes, reasons = encode(table["set_aside"])
        tests += [flags_of(table["set_aside"].is_valid()), flags_of(table["q_value"].is_null())]
        kinds = np.select(tests, [0, 1, 2, len(names) + reason_codes, 3], 4)
        names += reasons.to_pylist()
        is_phospho = is_phospho & (count_phosphates(table) > 0)
    else:
        kinds = np.select([*tests, flags_of(table["q_value"].is_null())], [0, 1, 2, 3], 4)
    codes, sources = encode(table["source"])
    cells = np.bincount(codes * len(names) + kinds, minlength=len(sources) * len(names))
    n_phospho = np.bincount(codes[is_phospho], minlength=len(sources))
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for code, source in enumerate(sources.to_pylist()):
        own = cells[code * len(names) :][: len(names)].tolist()
        counts[source].update({name: n for name, n in zip(names, own, strict=True) if n})
        counts[source]["phospho"] = int(n_phospho[code])
    return counts


def summarize(results: Results) -> dict[str, Any]:
    """`rows_read` is the sum of `outcomes`, for each file and for all."""
    outcomes: Counter[str] = Counter(dict.fromkeys(_ALWAYS, 0))
    notes: Counter[str] = Counter()
    for file in results.files:
        outcomes.update(file.outcomes)
        notes.update(file.notes)
    searches = [
        files[0].details["search"]
        | {"format": files[0].format, "rule": files[0].rule, "files": [f.source for f in files]}
        for files in results.searches.values()
        if "search" in files[0].details  # tables of version 1 do not record it
    ]
    return {
        "fdr": results.fdr,
        "rows_read": sum(file.rows_read for file in results.files),
        "outcomes": dict(outcomes),
        "notes": dict(notes),
        **({"searches": searches} if searches else {}),
        "files": [vars(file) for file in results.files],
    }


def log_summary(results: Results) -> None:
    files = results.files
    n_logged = 0
    for name, members in results.searches.items():
        if n_logged >= MAX_LOGGED_FILES:
            break
        for file in members[: MAX_LOGGED_FILES - n_logged]:
            log.info("%s (%s): %s", file.source, file.format, _sum(file.rows_read, file.outcomes))
            if notes := _listing(file.notes, ", "):
                log.info("  notes: %s", notes)
            n_logged += 1
        scope = f", with {name} as one search" if len(members) > 1 else ""
        log.info("  accepted%s: %s", scope, members[0].rule)
    if len(files) > n_logged:
        log.info("... and %d more files, which --summary lists", len(files) - n_logged)
    total = summarize(results)
    if len(files) > 1:
        log.info("All %d files: %s", len(files), _sum(total["rows_read"], total["outcomes"]))
    if count := total["notes"].get("phosphate_on_another_residue"):
        log.warning(
            "Phosphates on residues other than S, T and Y give no site: %s matches", f"{count:,}"
        )
    if files and not total["notes"].get("accepted_phospho"):
        has_any = count_phosphates(results.psms).any()
        log.warning("No phosphopeptide %s", "was accepted" if has_any else "is in these results")


def warn_of_unused_fdr(results: Results) -> None:
    if results.fdr == TOOL_FDR:
        return
    has_q = flags_of(results.psms["q_value"].is_valid())
    with_q = set(results.search_numbers(results.psms)[has_q].tolist())
    names = [
        name
        for number, (name, files) in enumerate(results.searches.items())
        if number not in with_q and not files[0].details.get("search", {}).get("applies_fdr")
    ]
    if names:
        log.warning(
            "--fdr %g cannot be applied to %s: there are no q-values, and no decoys to compute "
            "them from, so the tool's own threshold stands, which is taken to be %g",
            *(results.fdr, "; ".join(names[:5]) + "; ..." * (len(names) > 5), TOOL_FDR),
        )


def _sum(rows_read: int, outcomes: Mapping[str, int]) -> str:
    return f"{rows_read:,} rows read = {_listing(outcomes, ' + ') or '0 accepted'}"


def _listing(counts: Mapping[str, int], separator: str) -> str:
    shown = {key: n for key, n in counts.items() if n or key == "accepted"}
    return separator.join(f"{n:,} {_WORDS.get(k, k.replace('_', ' '))}" for k, n in shown.items())


def write_summary(results: Results, destination: PathLike) -> None:
    with atomic(destination) as partial:
        partial.write_text(json.dumps(summarize(results), indent=2, default=str) + "\n")


def describe_results(results: Results) -> list[dict[str, str]]:
    """The files, as `inputs` in a table's provenance."""
    return [{"name": file.source, "sha256": file.sha256} for file in results.files]


def psms_table(results: Results, details: Mapping[str, Any] | None = None) -> pa.Table:
    """The PSM table, stamped so that `read_results` can restore its files and acceptance."""
    record = {"inputs": describe_results(results), **(details or {})}
    return stamp(results.psms, "psms", record | {"summary": summarize(results)})
