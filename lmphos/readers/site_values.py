"""The intensities and ratios in a table of sites: a column for each run, or a row for each."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Floats, encode, flags_of
from lmphos.columns.frames import group
from lmphos.files.cells import as_text, has_unclear_commas, parse_numbers
from lmphos.files.sheet import Roles, Rows, Sheet, ValueRequest, column_key
from lmphos.readers.draft import Draft
from lmphos.readers.intensities import noting_faults, read_values
from lmphos.readers.runs import RAW_SUFFIX, WrittenRun
from lmphos.readers.site_cells import best_probabilities
from lmphos.schemas.site_rows import SITE_VALUES
from lmphos.searches.results import ValueColumn

# Perseus puts a column's type before its title, and MaxQuant the multiplicity after it.
_TITLE = re.compile(r"(?i)(?:[tncme](?:: |\.\.))?(?P<stem>.*?)(?:___(?P<multiplicity>\d))?")
_OF_ROWS = {
    "multiplicity": ["Multiplicity", "PTM.Multiplicity"],
    "run of values": ["run", "R.FileName", "sample", "raw file", "experiment"],
    "channel of values": ["channel"],
}


@dataclass(frozen=True)
class Titled:
    """A column of values, with the titles of the columns that describe its cells."""

    title: str
    column: ValueColumn  # with no `run` if each row names its own
    multiplicity: int | None = None
    probability: str | None = None
    match_type: str | None = None


def titled(sheet: Sheet, pattern: str, is_ratio: bool = False) -> list[Titled]:
    """The columns whose title fits. The pattern may have the groups `run` and `channel`."""
    found = []
    for title in sheet.header:
        stem, multiplicity = _parts(title)
        if match := re.fullmatch(f"(?i){pattern}", stem):
            run, channel = (match.groupdict().get(part) for part in ("run", "channel"))
            column = ValueColumn(
                stem, run and RAW_SUFFIX.sub("", run), channel and channel.upper(), is_ratio
            )
            found.append(Titled(title, column, multiplicity))
    # The others are sums of those with a run, and of those with a multiplicity.
    found = [each for each in found if each.column.run] or found
    return [each for each in found if each.multiplicity] or found


def each_a_run(titles: Iterable[str]) -> list[Titled]:
    return [Titled(title, ValueColumn(title, WrittenRun.of(title).name)) for title in titles]


def with_match_types(sheet: Sheet, columns: list[Titled], title: str) -> list[Titled]:
    """In the title, `{}` stands for the run."""
    titles = (title.format(each.column.run or "") for each in columns)
    return [
        replace(each, match_type=own if sheet.has(own) else None)
        for each, own in zip(columns, titles, strict=True)
    ]


def _parts(title: str) -> tuple[str, int | None]:
    match = _TITLE.fullmatch(title.replace("\n", " "))
    assert match
    return match["stem"], int(match["multiplicity"]) if match["multiplicity"] else None


def _named_by_user(sheet: Sheet, own: list[Titled], names: Sequence[str]) -> list[Titled]:
    """Nothing if the format's own columns cover the names."""
    exact, keys = set(names), set(map(column_key, names)) - {""}
    named = []
    for title in sheet.header:
        stem, multiplicity = _parts(title)
        stem = title if title in exact else stem
        if column_key(stem) in keys:
            named.append(Titled(title, ValueColumn(stem, stem, is_from_design=True), multiplicity))
    split = {each.column for each in named if each.multiplicity}
    named = [each for each in named if each.multiplicity or each.column not in split]
    return [] if {each.title for each in named} <= {each.title for each in own} else named


def stated_multiplicity(rows: Rows) -> pa.Array:
    """From cells such as `2`, `___2` and `M2`."""
    text = pc.replace_substring_regex(rows.text("multiplicity"), "(?i)^[_m]+", "")
    counts = rows.replacing("multiplicity", as_text(text)).integers("multiplicity")
    return pc.if_else(pc.greater(counts, 0), counts, None)


def batches_with_values(
    sheet: Sheet,
    draft: Draft,
    roles: Roles,
    own: list[Titled],
    multiplicity: Callable[[Rows], pa.Array] = stated_multiplicity,
) -> Iterator[Rows]:
    """The sheet's batches. If its values are asked for, they go into the draft on the way."""
    request, columns, added = sheet.value_request or ValueRequest(), [], {}
    if sheet.value_request:
        with noting_faults(draft, request.strict):
            wanted = _named_by_user(sheet, own, request.titles) or own
            titles = [t for each in wanted for t in (each.title, each.probability, each.match_type)]
            added = {
                f"of values {title}": [title] for title in titles if title and sheet.has(title)
            }
            columns = wanted
    for rows in sheet.batches({**roles, **added, **(_OF_ROWS if columns else {})}):
        if columns:
            with noting_faults(draft, request.strict):
                cells = _cells(rows, columns, multiplicity(rows), draft, request.strict)
                draft.site_values.append(cells)
        yield replace(rows, columns={r: c for r, c in rows.columns.items() if r not in added})


def _cells(
    rows: Rows, columns: list[Titled], of_rows: pa.Array, draft: Draft, strict: bool
) -> pl.DataFrame:
    """SITE_VALUES, row by row. Zeros stay, since a log ratio may be one."""
    values = _values(rows, [f"of values {each.title}" for each in columns], draft, strict)
    stated = np.array([each.multiplicity or 0 for each in columns], np.int8)
    is_kept = ~np.isnan(values)
    if stated.all() and (values > 1e3).any():  # MaxQuant's intensities, which are mostly zeros
        is_kept &= values != 0
    row, place = np.nonzero(is_kept)

    def number_of(column: ValueColumn) -> int:
        return draft.value_columns.setdefault(column, len(draft.value_columns))

    if all(each.column.run for each in columns):
        column = np.array([number_of(each.column) for each in columns], np.int32)[place]
    else:
        texts = [rows.text(f"{part} of values") for part in ("run", "channel")]
        runs, firsts = group(*(encode(text)[0] for text in texts))
        numbers = [
            [number_of(_in_run(each.column, *named)) for each in columns]
            for named in zip(*(text.take(firsts).to_pylist() for text in texts), strict=True)
        ]
        column = np.array(numbers, np.int32)[runs[row], place]
    counts = np.where(
        stated > 0, stated, of_rows.fill_null(0).to_numpy().clip(max=3)[:, None].astype(np.int8)
    )
    cells = pl.DataFrame(
        {
            "source_row": rows.row_numbers[row],
            "column": column,
            "value": values[is_kept],
            "multiplicity": pl.Series(counts[is_kept].clip(max=3)).replace(0, None),
        }
    )

    def described(
        titles: list[str | None], read: Callable[[Rows, str], Floats]
    ) -> pl.Series | None:
        if not any(titles):
            return None
        found = {title: read(rows, f"of values {title}") for title in set(titles)}
        return pl.Series(
            np.column_stack([found[title] for title in titles])[is_kept], nan_to_null=True
        )

    return cells.with_columns(
        probability=described([each.probability for each in columns], _probabilities),
        transferred=described([each.match_type for each in columns], _are_transferred),
    ).cast(SITE_VALUES)


def _in_run(column: ValueColumn, run: str | None, channel: str | None) -> ValueColumn:
    return replace(column, run=column.run or run, channel=column.channel or channel)


def _values(rows: Rows, roles: list[str], draft: Draft, strict: bool) -> Floats:
    """Text is parsed as one column, since each call of Arrow has a fixed cost."""
    cells = [rows.columns[role] for role in roles]
    if all(column.type == pa.string() for column in cells):
        text = as_text(pa.concat_arrays(cells))
        values, is_bad = parse_numbers(text)
        if not (is_bad.any() or np.isinf(values).any() or has_unclear_commas(text)):
            return np.ascontiguousarray(values.reshape(len(roles), -1).T)
    return np.column_stack([read_values(rows, role, draft, strict, True) for role in roles])


def _probabilities(rows: Rows, role: str) -> Floats:
    return best_probabilities(rows, {role: []})


def _are_transferred(rows: Rows, role: str) -> Floats:
    flags = rows.is_one_of(role, "by matching", "mbr")
    return np.where(flags_of(rows.text(role).is_valid()), flags, np.nan)
