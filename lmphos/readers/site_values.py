"""The intensities and ratios in a table of sites: a column for each run, or a row for each."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import encode, flags_of
from lmphos.files.cells import as_text
from lmphos.files.sheet import Roles, Rows, Sheet, column_key
from lmphos.readers.draft import Draft
from lmphos.readers.intensities import read_values
from lmphos.readers.runs import RAW_SUFFIX, WrittenRun
from lmphos.readers.site_cells import best_probabilities
from lmphos.schemas.site_rows import SITE_VALUES
from lmphos.searches.results import ValueColumn

# Perseus puts a column's type before its title, and MaxQuant the multiplicity after it.
_TITLE = re.compile(r"(?i)(?:[tncme](?:: |\.\.))?(?P<stem>.*?)(?:___(?P<multiplicity>\d))?")
_MULTIPLICITY = ["Multiplicity", "PTM.Multiplicity"]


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


def with_companions(
    sheet: Sheet, columns: list[Titled], probability: str = "", match_type: str = ""
) -> list[Titled]:
    """The two are titles, in which `{}` stands for the run."""

    def title(form: str, each: Titled) -> str | None:
        filled = form.format(each.column.run or "")
        return filled if form and sheet.has(filled) else None

    return [
        replace(each, probability=title(probability, each), match_type=title(match_type, each))
        for each in columns
    ]


def _parts(title: str) -> tuple[str, int | None]:
    match = _TITLE.fullmatch(title.replace("\n", " "))
    assert match
    return match["stem"], int(match["multiplicity"]) if match["multiplicity"] else None


def _named_by_user(sheet: Sheet, own: list[Titled], names: Sequence[str]) -> list[Titled]:
    """Nothing if the format's own columns cover the names."""
    exact, keys = set(names), set(map(column_key, names))
    named = []
    for title in sheet.header:
        stem, multiplicity = _parts(title)
        stem = title if title in exact else stem
        if column_key(stem) in keys - {""}:
            named.append(Titled(title, ValueColumn(stem, stem), multiplicity))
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
    request = sheet.value_request
    columns = (_named_by_user(sheet, own, request.titles) or own) if request else []
    if not request or not columns:
        yield from sheet.batches(roles)
        return
    titles = {t for each in columns for t in (each.title, each.probability, each.match_type) if t}
    added = {f"of values {title}": [title] for title in titles}
    for rows in sheet.batches({**roles, **added, "multiplicity": _MULTIPLICITY}):
        of_rows = pl.Series(multiplicity(rows)).clip(upper_bound=3).cast(pl.Int8)
        for each in columns:
            draft.site_values.append(_cells(rows, each, of_rows, draft, request.strict))
        yield replace(rows, columns={r: c for r, c in rows.columns.items() if r not in added})


def _cells(
    rows: Rows, each: Titled, multiplicity: pl.Series, draft: Draft, strict: bool
) -> pl.DataFrame:
    """SITE_VALUES. Zeros stay, since a log ratio may be one."""
    values = read_values(rows, f"of values {each.title}", draft, strict, may_be_negative=True)
    runs = rows.text("run") if each.column.run is None else pa.array([each.column.run])
    codes, names = encode(runs)
    found = [replace(each.column, run=name) for name in names.to_pylist()]
    numbers = np.array([draft.value_columns.setdefault(c, len(draft.value_columns)) for c in found])
    # MaxQuant's columns for each multiplicity are mostly zeros, and those are of intensities.
    is_kept = values > 0 if each.multiplicity and np.nanmax(values, initial=0) > 1e3 else None
    cells = {
        "source_row": rows.row_numbers,
        "column": np.broadcast_to(numbers[codes], len(rows)),
        "value": values,
    }
    described: dict[str, pl.Series | pl.Expr | None] = {
        "multiplicity": pl.lit(min(each.multiplicity, 3)) if each.multiplicity else multiplicity,
        "probability": None,
        "transferred": None,
    }
    if each.probability:
        role = f"of values {each.probability}"
        described["probability"] = pl.Series(best_probabilities(rows, {role: []})).fill_nan(None)
    if each.match_type:
        role = f"of values {each.match_type}"
        is_stated = flags_of(rows.text(role).is_valid())
        flags = pa.array(rows.is_one_of(role, "by matching", "mbr"), mask=~is_stated)
        described["transferred"] = pl.Series(flags)
    frame = pl.DataFrame(cells).with_columns(**described).select(*SITE_VALUES).cast(SITE_VALUES)
    return frame.filter(~np.isnan(values) if is_kept is None else is_kept)
