"""A table from a user, read in batches, with columns found by name and cells checked by type."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lmphos.columns.arrays import Flags, Floats, Indexes, encode, flags_of, numbers_of
from lmphos.errors import InputError
from lmphos.files.cells import as_text, parse_numbers, split_names, tidy_lists, without_grouping
from lmphos.files.read_ahead import read_ahead

BATCH_ROWS = 65_536

# Perseus puts a column's type before its title, as in `T: Proteins`, which R turns into dots.
_PUNCTUATION = re.compile(r"^[tncme](?:: |\.\.)|[\W_]+")
_TRUE = {"true", "t", "yes", "y", "1", "1.0", "+", "x", "wahr", "vrai", "decoy"}
_TRUE |= {"pass", "passed"}
_FALSE = {"false", "f", "no", "n", "0", "0.0", "-", "falsch", "faux", "target", "target+decoy"}
_FALSE |= {"fail", "failed"}

# For each role, the names that its column may have. The first that is there is taken.
Roles = Mapping[str, Sequence[str]]


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """`Phospho (STY) Probabilities` and R's `Phospho..STY..Probabilities` have one key."""
    return _PUNCTUATION.sub("", name.lower())


@dataclass(frozen=True)
class Rows:
    """A batch. A role that the table has no column for reads as null."""

    name: str
    row_numbers: np.ndarray  # among the data rows, from 1
    columns: Mapping[str, pa.Array]
    titles: Mapping[str, str]  # as the header spells them
    files: Indexes | None = None  # where the sheet joins several: the one that each row is from
    _texts: dict[str, pa.Array] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def keep(self, mask: Flags) -> "Rows":
        if mask.all():
            return self
        return self.take(np.flatnonzero(mask))

    def take(self, indexes: Indexes) -> "Rows":
        chosen = pa.array(indexes)
        columns = {role: column.take(chosen) for role, column in self.columns.items()}
        files = None if self.files is None else self.files[indexes]
        return Rows(self.name, self.row_numbers[indexes], columns, self.titles, files)

    def replacing(self, role: str, column: pa.Array) -> "Rows":
        texts = {other: text for other, text in self._texts.items() if other != role}
        return replace(self, columns={**self.columns, role: column}, _texts=texts)

    def fail(self, index: int, cause: str) -> NoReturn:
        raise InputError(f"{self.name}, row {self.row_numbers[index]}: {cause}")

    def refuse(self, role: str, is_bad: Flags, expected: str) -> None:
        if is_bad.any():
            index = int(is_bad.argmax())
            cell = str(self.columns[role][index].as_py())[:60]
            self.fail(index, f"{self.titles.get(role, role)!r} is {cell!r}, not {expected}")

    def as_written(self, role: str) -> pa.Array:
        """Unlike `text`, it takes `None` and `NA` for names."""
        column = self.columns.get(role, pa.nulls(len(self)))
        return pc.utf8_trim_whitespace(column.cast(pa.string()))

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
        if "%" in self.titles.get(role, ""):
            has_sign = flags_of(pc.ends_with(self.text(role), "%"))
            values = np.where(has_sign, values, np.round(values / 100, 14))
        self.refuse(role, (values < 0) | (values > 1.001), "a number from 0 to 1")
        return values

    def integers(self, role: str) -> pa.Array:
        if role not in self:
            return pa.nulls(len(self), pa.int32())
        is_text = pa.types.is_string(self.columns[role].type)
        rows = self.replacing(role, without_grouping(self.columns[role])) if is_text else self
        values = rows.numbers(role)
        is_missing = np.isnan(values)
        whole = np.where(is_missing, 0, values)
        self.refuse(role, (whole != np.round(whole)) | (abs(whole) >= 2**31), "a whole number")
        return pa.array(whole.astype(np.int32), mask=is_missing)

    def flags(self, role: str) -> Flags:
        """An empty cell is False."""
        if role not in self:
            return np.zeros(len(self), bool)
        codes, distinct = encode(self.text(role))
        words = [(word or "no").lower().lstrip("'=") for word in distinct.to_pylist()]
        is_unknown = np.array([word not in _TRUE and word not in _FALSE for word in words], bool)
        self.refuse(role, is_unknown[codes], "true or false")
        return np.array([word in _TRUE for word in words], bool)[codes]

    def stated_flags(self, role: str) -> pa.Array:
        """An empty cell is null: it says neither."""
        if role not in self:
            return pa.nulls(len(self), pa.bool_())
        return pa.array(self.flags(role), mask=flags_of(self.text(role).is_null()))

    def is_one_of(self, role: str, *words: str) -> Flags:
        """In any letter case."""
        if role not in self or not _is_text(self.columns[role].type):
            return np.zeros(len(self), bool)
        return flags_of(pc.is_in(pc.ascii_lower(self.text(role)), pa.array(words)))

    def lists(self, role: str, separator: str = ";") -> pa.Array:
        """Each cell as a list of names, with no empty name and no null list."""
        column = self.columns.get(role)
        if column is None or not pa.types.is_nested(column.type):
            return split_names(self.text(role), separator)
        return tidy_lists(column.cast(pa.list_(pa.string())))


@dataclass(frozen=True)
class ValueRequest:
    """That a table's measured values be read, which most steps need not pay for."""

    titles: tuple[str, ...] = ()  # of columns that hold some, by the user's word
    strict: bool = False  # a bad cell among them is an error


@dataclass(frozen=True)
class Sheet:
    name: str
    header: list[str]
    read: Callable[[list[int]], Iterator[list[pa.Array]]]  # these columns, a batch at a time
    file_name: str = ""  # without folders or archive; some tables say only there what they are of
    may_be_joined: bool = False  # it is small, and no cell needs the others to be understood
    further: Sequence["Sheet"] = ()  # small files with the same header, read in the same batches
    value_request: ValueRequest | None = None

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
        place = {index: number for number, index in enumerate(wanted)}
        for columns, row_numbers, files in read_ahead(self._numbered(wanted)):
            by_role = {role: columns[place[index]] for role, index in found.items()}
            yield Rows(self.name, row_numbers, by_role, titles, files if self.further else None)

    def _numbered(self, wanted: list[int]) -> Iterator[tuple[list[pa.Array], Indexes, Indexes]]:
        waiting: list[tuple[list[pa.Array], Indexes, Indexes]] = []
        n_waiting, sheets = 0, [self, *self.further]
        for file, sheet in enumerate(sheets):
            done = 0
            for columns in sheet.read(wanted):
                if size := len(columns[0]):
                    waiting.append((columns, np.arange(size) + done + 1, np.full(size, file)))
                    done, n_waiting = done + size, n_waiting + size
                if n_waiting >= (BATCH_ROWS // 4 if self.further else 1):
                    yield _as_one(waiting)
                    waiting, n_waiting = [], 0
        if waiting:
            yield _as_one(waiting)

    def whole(self) -> pa.Table:
        """Every cell as it came."""
        batches = self.read(list(range(len(self.header))))
        parts = [pa.table(columns, names=self.header) for columns in batches]
        if parts:
            return pa.concat_tables(parts)
        return pa.table([pa.array([], pa.string())] * len(self.header), names=self.header)


def _is_text(kind: pa.DataType) -> bool:
    return not (pa.types.is_floating(kind) or pa.types.is_integer(kind))


def _as_one(
    batches: list[tuple[list[pa.Array], Indexes, Indexes]],
) -> tuple[list[pa.Array], Indexes, Indexes]:
    if len(batches) == 1:
        return batches[0]
    columns, row_numbers, files = zip(*batches, strict=True)
    whole = [pa.concat_arrays(parts) for parts in zip(*columns, strict=True)]
    return whole, np.concatenate(row_numbers), np.concatenate(files)
