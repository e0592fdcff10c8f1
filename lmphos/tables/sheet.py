"""A table from a user, read in batches, with columns found by name and cells checked by type."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NoReturn, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lmphos.errors import InputError
from lmphos.tables.arrays import Flags, Floats, encode, flags_of, numbers_of
from lmphos.tables.text_columns import bytes_of, holds

_Batch = TypeVar("_Batch")

BATCH_ROWS = 65_536

_STARTS_MISSING = np.isin(np.arange(256), list(b"Nn#<"))
_MISSING = pa.array(["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL", "None"])
_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_THOUSANDS = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
_GROUP_MARKS = ",. \u00a0\u202f"
_TRUE = {"true", "t", "yes", "y", "1", "1.0", "+", "x", "wahr", "vrai", "decoy"}
_FALSE = {"false", "f", "no", "n", "0", "0.0", "-", "falsch", "faux", "target", "target+decoy"}

# For each role, the names that its column may have. The first that is there is taken.
Roles = Mapping[str, Sequence[str]]


def column_key(name: str) -> str:
    """`Phospho (STY) Probabilities` and R's `Phospho..STY..Probabilities` have one key."""
    return re.sub(r"[\W_]", "", name.lower())


def as_text(column: pa.Array) -> pa.Array:
    """Trimmed, with null for the usual spellings of a missing value."""
    text = column.cast(pa.string())
    data, offsets = bytes_of(text)
    # Most columns need neither step, and their edges and lengths show it at little cost.
    edges = np.concatenate([offsets[:-1], offsets[1:] - 1])
    if len(data) and (data.take(edges, mode="clip").view(np.int8) <= ord(" ")).any():
        text = pc.utf8_trim_whitespace(text)
        data, offsets = bytes_of(text)
    lengths = np.diff(offsets)
    is_missing = lengths == 0
    if len(data):
        is_short = np.flatnonzero((lengths <= 4) & ~is_missing)
        suspects = is_short[_STARTS_MISSING[data[offsets[is_short]]]]
        is_missing[suspects] = flags_of(pc.is_in(text.take(suspects), _MISSING))
    if is_missing.sum() == text.null_count:
        return text
    return pc.if_else(is_missing, None, text)


def parse_numbers(text: pa.Array) -> tuple[Floats, Flags]:
    """The numbers, with NaN for null, and which cells are no number."""
    # A cast that fails is slow, so a few cells go first.
    for tidy in (lambda cells: cells, as_text):
        with suppress(pa.ArrowInvalid):
            numbers_of(tidy(text[:100]))
            return numbers_of(tidy(text)), np.zeros(len(text), bool)
    text = pc.replace_substring(as_text(text), "\u2212", "-")
    is_percent = flags_of(pc.ends_with(text, "%"))
    text = pc.replace_substring_regex(text, "[ \u00a0\u202f]|%$", "")
    # A comma is the decimal mark unless the column's other cells show that the point is.
    has_point = pc.any(pc.match_substring_regex(text, r"^[^,]*\.[^,]*$|,.*\.")).as_py()
    if has_point:
        grouped = pc.match_substring_regex(text, _THOUSANDS)
        text = pc.if_else(grouped, pc.replace_substring(text, ",", ""), text)
    text = pc.replace_substring_regex(text, r"\.(\d{3},)", r"\1")
    text = pc.replace_substring(text, ",", ".")
    is_number = pc.match_substring_regex(text, _NUMBER)
    values = numbers_of(pc.if_else(is_number, text, None))
    return np.where(is_percent, values / 100, values), flags_of(pc.invert(is_number))


def without_grouping(text: pa.Array) -> pa.Array:
    """Whole numbers such as `1,234`, `1 234` and `1.234`, as digits. `2.000` alone is left as 2."""
    if not any(holds(text, mark) for mark in _GROUP_MARKS):
        return text
    is_grouped = pc.match_substring_regex(text, rf"^[1-9]\d{{0,2}}([{_GROUP_MARKS}]\d{{3}})+$")
    if pc.all(pc.match_substring_regex(text, r"^\d+[.,]000$")).as_py():
        return text
    return pc.if_else(is_grouped, pc.replace_substring_regex(text, r"\D", ""), text)


@dataclass(frozen=True)
class Rows:
    """A batch. A role that the table has no column for reads as null."""

    name: str
    row_numbers: np.ndarray  # among the data rows, from 1
    columns: Mapping[str, pa.Array]
    titles: Mapping[str, str]  # as the header spells them
    _texts: dict[str, pa.Array] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def keep(self, mask: Flags) -> "Rows":
        if mask.all():
            return self
        columns = {role: column.filter(mask) for role, column in self.columns.items()}
        return Rows(self.name, self.row_numbers[mask], columns, self.titles)

    def replacing(self, role: str, column: pa.Array) -> "Rows":
        return Rows(self.name, self.row_numbers, {**self.columns, role: column}, self.titles)

    def fail(self, index: int, cause: str) -> NoReturn:
        raise InputError(f"{self.name}, row {self.row_numbers[index]}: {cause}")

    def refuse(self, role: str, is_bad: Flags, expected: str) -> None:
        if is_bad.any():
            index = int(is_bad.argmax())
            cell = str(self.columns[role][index].as_py())[:60]
            self.fail(index, f"{self.titles.get(role, role)!r} is {cell!r}, not {expected}")

    def text(self, role: str) -> pa.Array:
        if role not in self:
            return pa.nulls(len(self), pa.string())
        if role not in self._texts:
            self._texts[role] = as_text(self.columns[role])
        return self._texts[role]

    def numbers(self, role: str) -> Floats:
        if role not in self:
            return np.full(len(self), np.nan)
        column = self.columns[role]
        if pa.types.is_float32(column.type):
            column = column.cast(pa.string())  # so that a stored 0.01 stays at most 0.01
        elif pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            return numbers_of(column.cast(pa.float64(), safe=False))
        values, is_bad = parse_numbers(column.cast(pa.string()))
        self.refuse(role, is_bad, "a number")
        return values

    def fractions(self, role: str) -> Floats:
        values = self.numbers(role)
        self.refuse(role, (values < 0) | (values > 1.001), "a number from 0 to 1")
        return values

    def integers(self, role: str) -> pa.Array:
        is_text = role in self and pa.types.is_string(self.columns[role].type)
        rows = self.replacing(role, without_grouping(self.columns[role])) if is_text else self
        values = rows.numbers(role)
        is_missing = np.isnan(values)
        whole = np.where(is_missing, 0, values)
        self.refuse(role, (whole != np.round(whole)) | (abs(whole) >= 2**31), "a whole number")
        return pa.array(whole.astype(np.int32), mask=is_missing)

    def flags(self, role: str) -> Flags:
        """An empty cell is False."""
        codes, distinct = encode(self.text(role))
        words = [(word or "no").lower().lstrip("'=") for word in distinct.to_pylist()]
        is_unknown = np.array([word not in _TRUE and word not in _FALSE for word in words], bool)
        self.refuse(role, is_unknown[codes], "true or false")
        return np.array([word in _TRUE for word in words], bool)[codes]

    def lists(self, role: str, separator: str = ";") -> pa.Array:
        """Each cell as a list of names, with no empty name and no null list."""
        column = self.columns.get(role)
        if column is None or not pa.types.is_nested(column.type):
            return split_names(self.text(role), separator)
        return tidy_lists(column.cast(pa.list_(pa.string())))


def split_names(text: pa.Array, separator: str) -> pa.Array:
    return tidy_lists(pc.split_pattern(text, separator))


def tidy_lists(lists: pa.Array) -> pa.Array:
    names = as_text(lists.flatten())
    owners = pc.list_parent_indices(lists).to_numpy()
    if names.null_count:
        owners, names = owners[flags_of(names.is_valid())], names.drop_null()
    return list_array(owners, names, len(lists))


def offsets_of(owners: np.ndarray, size: int) -> np.ndarray:
    """Arrow's offsets for items that are in the order of their owners."""
    return np.concatenate([[0], np.cumsum(np.bincount(owners, minlength=size))]).astype(np.int32)


def list_array(owners: np.ndarray, items: pa.Array, size: int) -> pa.Array:
    return pa.ListArray.from_arrays(offsets_of(owners, size), items)


@dataclass(frozen=True)
class Sheet:
    name: str
    header: list[str]
    read: Callable[[list[int]], Iterator[list[pa.Array]]]  # these columns, a batch at a time

    @classmethod
    def of_table(cls, name: str, table: pa.Table) -> "Sheet":
        def read(wanted: list[int]) -> Iterator[list[pa.Array]]:
            for start in range(0, len(table), BATCH_ROWS):
                part = table.slice(start, BATCH_ROWS)
                yield [part[index].combine_chunks() for index in wanted]

        return cls(name, table.column_names, read)

    @classmethod
    def of_parquet(cls, name: str, path: Path) -> "Sheet":
        header = pq.read_schema(path).names

        def read(wanted: list[int]) -> Iterator[list[pa.Array]]:
            names = [header[index] for index in wanted]
            with pq.ParquetFile(path) as file:
                for batch in file.iter_batches(BATCH_ROWS, columns=names):
                    yield [batch[name] for name in names]

        return cls(name, header, read)

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for index, title in enumerate(self.header):
            places.setdefault(column_key(title), []).append(index)
        return places

    def find(self, *names: str) -> int | None:
        for name in names:
            found = self._places.get(column_key(name), [])
            # `Proteins` is not `# Proteins`.
            exact = [index for index in found if self.header[index].lower() == name.lower()]
            if len(exact or found) > 1:
                raise InputError(f"{self.name} has more than one column named {name!r}")
            if found:
                return (exact or found)[0]
        return None

    def has(self, *names: str) -> bool:
        return self.find(*names) is not None

    def matching(self, key_pattern: str) -> list[str]:
        return [title for title in self.header if re.fullmatch(key_pattern, column_key(title))]

    def require(self, names: Sequence[str], remedy: str) -> None:
        if not self.has(*names):
            raise InputError(f"{self.name} has no column {names[0]!r}: {remedy}")

    def batches(self, roles: Roles) -> Iterator[Rows]:
        places = {role: self.find(*names) for role, names in roles.items()}
        found = {role: index for role, index in places.items() if index is not None}
        wanted = sorted(set(found.values())) or [0]
        titles = {role: self.header[index] for role, index in found.items()}
        done = 0
        for columns in read_ahead(self.read(wanted)):
            if size := len(columns[0]):
                by_role = {role: columns[wanted.index(index)] for role, index in found.items()}
                yield Rows(self.name, np.arange(done + 1, done + size + 1), by_role, titles)
                done += size

    def whole(self) -> pa.Table:
        """Every cell as it came."""
        batches = self.read(list(range(len(self.header))))
        parts = [pa.table(columns, names=self.header) for columns in batches]
        if parts:
            return pa.concat_tables(parts)
        return pa.table([pa.array([], pa.string())] * len(self.header), names=self.header)


def read_ahead(batches: Iterator[_Batch]) -> Iterator[_Batch]:
    """Another core prepares the next batch while the caller works on this one."""
    # No `with`: after a fault the garbage collector may close this generator in any thread, where
    # joining the worker can deadlock. The worker ends by itself once the pool is dropped.
    pool = ThreadPoolExecutor(1)
    coming = pool.submit(next, batches, None)
    while (batch := coming.result()) is not None:
        coming = pool.submit(next, batches, None)
        yield batch
