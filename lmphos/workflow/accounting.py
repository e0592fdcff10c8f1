"""What became of every row: logged, and kept as JSON."""

import json
import logging
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from lmphos.columns.arrays import flags_of
from lmphos.files.atomic import atomic
from lmphos.files.provenance import stamp
from lmphos.files.stored import PathLike
from lmphos.searches.psms import TOOL_FDR, count_phosphates
from lmphos.searches.results import Results

log = logging.getLogger(__name__)

MAX_LOGGED_FILES = 20

_WORDS = {"above_fdr": "above the FDR", "no_q_value": "with no q-value"}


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
    total = results.summary
    if len(files) > 1:
        log.info("All %d files: %s", len(files), _sum(total.rows_read, total.outcomes))
    if count := total.notes["phosphate_on_another_residue"]:
        log.warning(
            "Phosphates on residues other than S, T and Y give no site: %s matches", f"{count:,}"
        )
    if files and not total.notes["accepted_phospho"]:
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
        if number not in with_q and not (files[0].reading and files[0].reading.applies_fdr)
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
        partial.write_text(json.dumps(results.summary.to_json(), indent=2, default=str) + "\n")


def describe_results(results: Results) -> list[dict[str, str]]:
    """The files, as `inputs` in a table's provenance."""
    return [{"name": file.source, "sha256": file.sha256} for file in results.files]


def psms_table(results: Results, details: Mapping[str, Any] | None = None) -> pa.Table:
    """The PSM table, stamped so that `read_results` can restore its files and acceptance."""
    record = {"inputs": describe_results(results), **(details or {})}
    return stamp(results.psms, "psms", record | {"summary": results.summary.to_json()})
