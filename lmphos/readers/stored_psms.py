"""A PSM table that lmphos wrote, with what it knew of the files behind it."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, Indexes, encode, flags_of, numbers_of, with_columns
from lmphos.columns.frames import group
from lmphos.columns.ragged import any_item, owners_in
from lmphos.errors import InputError
from lmphos.files.provenance import check_version, provenance_of
from lmphos.peptides.modified import MAX_PEPTIDE_RESIDUES
from lmphos.readers.runs import FileRun, WrittenRun
from lmphos.readers.searches import has_scans
from lmphos.schemas.psms import PSMS
from lmphos.schemas.site_rows import SITE_ROWS
from lmphos.searches.psms import DEFAULT_FDR, is_eligible
from lmphos.searches.results import Results
from lmphos.searches.summaries import FileSummary, Summary

KEYS = {"peptidoform", "candidates", "accepted", "sourcerow"}
_ADDED_SINCE_SCHEMA_1 = (
    "n_other_places",
    "leading_protein",
    "sample",
    "intensity",
    "further_intensities",
)
_NUMBERS = ("score_before", "q_value_before", "elution_error")  # which `rescore` adds


def restore(table: pa.Table, name: str, fdr: float | None) -> Results:
    """With its own acceptance, unless `fdr` asks for another. The caller counts outcomes again."""
    check_version(table.schema, name)
    summary = Summary.from_json(provenance_of(table.schema).get("summary"))
    for later in map(PSMS.field, _ADDED_SINCE_SCHEMA_1):
        if later.name not in table.column_names:
            table = table.append_column(later, pa.nulls(len(table), later.type))
    if missing := [column for column in PSMS.names if column not in table.column_names]:
        raise InputError(f"{name} is not a whole table of PSMs: it lacks {', '.join(missing)}")
    more = [column for column in table.column_names if column not in PSMS.names]
    columns = [_in_type(table[column.name], column.type) for column in PSMS]
    psms = pa.table(columns, schema=PSMS)
    for column in more:
        values = _in_type(table[column], pa.float64()) if column in _NUMBERS else table[column]
        psms = psms.append_column(column, values)
    _check_rows(psms, name)

    files = {f.source: f for f in summary.files if not f.is_site_table} if summary else {}
    for count in psms["source"].value_counts().to_pylist():
        source, size = count["values"], count["counts"]
        files.setdefault(source, FileSummary(source, "", "lmphos", "as stored", size, {}))

    stored_fdr = summary.fdr if summary else DEFAULT_FDR
    if fdr is not None and (fdr != stored_fdr or not summary):
        q = numbers_of(psms["q_value"])
        accepted = np.where(np.isnan(q), flags_of(psms["accepted"]), (q <= fdr) & is_eligible(psms))
        psms = with_columns(psms, accepted=accepted)
        for source, file in files.items():
            rule = file.rule.replace(f"at most {stored_fdr:g}", f"at most {fdr:g}")
            files[source] = replace(file, rule=rule)
    return Results(psms, SITE_ROWS.empty_table(), list(files.values()), fdr or stored_fdr)


def _check_rows(psms: pa.Table, name: str) -> None:
    """Users edit these tables."""
    owners, candidates = owners_in(psms["candidates"]), pc.list_flatten(psms["candidates"])
    offset, probability = (
        numbers_of(pc.struct_field(candidates, part)) for part in ("offset", "probability")
    )
    lengths = numbers_of(pc.binary_length(psms["peptide"]))
    is_sequence = flags_of(pc.match_substring_regex(psms["peptide"], "^[A-Z]+$"))
    is_inside = (offset >= 1) & (offset <= lengths[owners])
    for is_bad, fault in [
        (flags_of(psms["source"].is_null()), "no `source`"),
        (~is_sequence | (lengths > MAX_PEPTIDE_RESIDUES), "a `peptide` that is no sequence"),
        (any_item(owners, ~is_inside, len(psms)), "a candidate outside its peptide"),
        (any_item(owners, abs(probability - 0.5) > 0.5, len(psms)), "a probability outside 0 to 1"),
        (abs(numbers_of(psms["q_value"]) - 0.5) > 0.501, "a `q_value` outside 0 to 1"),
        (numbers_of(psms["intensity"]) < 0, "an `intensity` below 0"),
    ]:
        if is_bad.any():
            raise InputError(f"{name}, row {is_bad.argmax() + 1}: it has {fault}")


def _in_type(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | pa.Array:
    """pandas gives back other types: floats for integers with nulls, large strings, nulls."""
    if column.null_count == len(column):
        return pa.nulls(len(column), kind)
    return column if column.type == kind else pc.cast(column, kind)


def runs_of(part: Results, origin: str) -> tuple[list[FileRun], Indexes]:
    """The table's runs, and the one of each row."""
    psms = part.psms
    numbers, names = encode(pc.coalesce(psms["run"], psms["source"]))
    files = [
        part.files[n] for n in part.file_numbers(psms.select(["source"]).take(group(numbers)[1]))
    ]
    runs = []
    for name, file in zip(names.to_pylist(), files, strict=True):
        written = WrittenRun.of(None if name == file.source else name)._replace(as_typed=name)
        runs.append(FileRun(file.source, file.format, written, origin))
    return runs, numbers


def spectra_of(part: Results, run_numbers: Indexes, is_asked: Flags) -> pa.Table:
    """The rows of the flagged runs, as `runs.name_runs` takes them."""
    psms = part.psms
    columns = {
        "run_number": run_numbers,
        "spectrum": psms["spectrum"],
        "peptide": psms["peptide"],
        "measure": pa.nulls(len(psms), pa.float64()),
        "is_best": is_eligible(psms),
        "is_settled": flags_of(psms["accepted"]),
    }
    is_kept = np.array([has_scans(f.format, f.is_dia) for f in part.files], bool)
    is_kept = is_kept[part.file_numbers(psms)] & flags_of(psms["spectrum"].is_valid())
    return pa.table(columns).filter(is_kept & is_asked[run_numbers])
