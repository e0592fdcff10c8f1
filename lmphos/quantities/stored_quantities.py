"""A table of quantities read back, and its samples matched to a design."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lmphos.columns.arrays import Floats, Indexes, encode, first_rows, numbers_of, ranks_of
from lmphos.errors import InputError
from lmphos.files.opening import is_parquet
from lmphos.files.provenance import check_version, from_frame, provenance_of
from lmphos.files.sheet import Rows, Sheet
from lmphos.files.stored import TableSource, paths_among
from lmphos.files.user_tables import names_in, open_table
from lmphos.quantities.design import Design
from lmphos.quantities.features import Measurement
from lmphos.quantities.sample_values import SampleValues
from lmphos.quantities.samples import Samples, natural_order, some_of
from lmphos.quantities.study_values import StudyValues
from lmphos.schemas.quantities import QUANTIFIED_SITES, QUANTITIES

log = logging.getLogger(__name__)

_NEEDED = ("protein", "position", "sample")
_WANTED = "the columns of `quantify`'s table: protein, position, sample and log2_intensity"
_KEY = ("protein", "position", "multiplicity")
_TEXTS = [field.name for field in QUANTITIES if field.type == pa.string()]


def read_quantities(source: TableSource, design: Design) -> StudyValues:
    with open_table(
        source, lambda line: line if line.keys >= {*_NEEDED} else None, _WANTED
    ) as sheet:
        if not all(map(sheet.has, _NEEDED)) or not sheet.has("log2_intensity", "intensity"):
            raise InputError(f"{sheet.name} lacks {_WANTED}")
        table = _Columns(source, sheet)
        site, sites = _sites(table)
        sample, names, plexes = _samples(table)
        record = provenance_of(table.schema)
        measurements, owners = _measurements(record, names, plexes)
        samples = Samples.of(measurements, owners >= 0, design)
        new = _new_samples(samples, owners, names, design.name)
        is_ratio_by_design = any(
            row.denominator or (row.scale and row.scale.is_ratio)
            for row in filter(None, samples.rows)
        )
        are_ratios = table.has_any("log2_ratio") or (
            is_ratio_by_design and not table.has_any("intensity")
        )
        if len(samples.each) == (new >= 0).sum() and sheet.has("log2_intensity"):
            values = _matrix(table, site, new[sample], (len(samples.each), len(sites)))
        else:
            log.info("Summing and normalizing the values again, for the samples of the design")
            normalize = record.get("options", {}).get("normalize", True)
            summed = _summed_again(table, site, sample, samples, owners, are_ratios, normalize)
            values = summed.matrix(len(sites))
    return StudyValues(sites, samples.each, values, are_ratios, samples.named_in(design))


def _matrix(table: "_Columns", site: Indexes, sample: Indexes, shape: tuple[int, int]) -> Floats:
    values = table.numbers("log2_intensity")
    if sample.min() < 0:  # the design excludes it
        is_used = sample >= 0
        site, sample, values = site[is_used], sample[is_used], values[is_used]
    # By site, as the rows are, so that filling it is one pass through memory.
    matrix, cells = np.full(shape[::-1], np.nan), site * shape[0] + sample
    matrix.ravel()[cells] = values
    if not (cells[1:] > cells[:-1]).all() and len(ranks_of(cells)[1]) < len(cells):
        raise InputError(
            f"{table.name} has several rows for one protein, position, multiplicity and sample"
        )
    return matrix.T


class _Columns:
    """Parquet's text stays in its dictionaries, and a column is read only if it is asked for."""

    def __init__(self, source: TableSource, sheet: Sheet) -> None:
        self.name, self._sheet = sheet.name, sheet
        path: Path | None = next(filter(is_parquet, paths_among(source)), None)
        self._file, self._table = None, None
        if path:
            texts = [name for name in _TEXTS if name in sheet.header]
            self._file = pq.ParquetFile(path, read_dictionary=texts)
            self.schema = self._file.schema_arrow
        else:
            is_in_memory = not paths_among(source)
            whole = source if is_in_memory else sheet.whole()
            self._table = whole if isinstance(whole, pa.Table) else from_frame(whole)
            self.schema = self._table.schema
        check_version(self.schema, self.name)
        self._read: dict[str, pa.ChunkedArray] = {}
        self.load([*_KEY, "sample", "log2_intensity"])
        if not len(self.column("sample")):
            raise InputError(f"{self.name} has no rows")

    def load(self, names: Sequence[str]) -> None:
        """Several at once, which Arrow shares among the cores."""
        places = {
            n: at for n in names if n not in self._read and (at := self._sheet.find(n)) is not None
        }
        titles = [self._sheet.header[place] for place in places.values()]
        table = self._file.read(titles) if self._file else self._table
        assert table is not None
        self._read |= {name: table[title] for name, title in zip(places, titles, strict=True)}

    def column(self, name: str) -> pa.ChunkedArray:
        self.load([name])
        if name not in self._read:
            return pa.chunked_array([pa.nulls(len(self._read["sample"]), pa.string())])
        return self._read[name]

    def rows(self, names: Sequence[str], at: Indexes) -> Rows:
        """These rows, in ascending order."""
        self.load(names)
        columns = {name: _taken(self._read[name], at) for name in names if name in self._read}
        return Rows(self.name, at + 1, columns, {})

    def numbers(self, name: str) -> Floats:
        column = self.column(name)
        if column.type == pa.float64():
            values = numbers_of(column)
        else:
            values = self.rows([name], np.arange(len(column))).numbers(name)
        if np.isposinf(values).any():
            raise InputError(
                f"{self.name}, row {np.isposinf(values).argmax() + 1}: {name} is infinite"
            )
        return np.where(np.isneginf(values), np.nan, values) if np.isinf(values).any() else values

    def has_any(self, name: str) -> bool:
        """By the first row: a table holds one kind of value throughout."""
        if self._file is None or name not in self._sheet.header:
            return not np.isnan(self.rows([name], np.zeros(1, np.int64)).numbers(name)[0])
        return next(self._file.iter_batches(1, columns=[name]))[name].null_count == 0


def _taken(column: pa.ChunkedArray, at: Indexes) -> pa.Array:
    """Chunk by chunk, or Arrow would first join them all."""
    parts, start = [], 0
    for chunk in column.chunks:
        own = at[slice(*np.searchsorted(at, [start, start + len(chunk)]))] - start
        part = chunk.take(own)
        parts.append(part.dictionary_decode() if pa.types.is_dictionary(part.type) else part)
        start += len(chunk)
    return pa.concat_arrays(parts)


def _codes(chunk: pa.Array) -> np.ndarray:
    """Equal within a chunk for equal cells."""
    if pa.types.is_integer(chunk.type):
        return chunk.fill_null(0).to_numpy()
    encoded = (
        chunk if pa.types.is_dictionary(chunk.type) else chunk.cast(pa.string()).dictionary_encode()
    )
    return encoded.indices.fill_null(-1).to_numpy()


def _sites(table: _Columns) -> tuple[Indexes, pa.Table]:
    """Each row's site, and the sites. Of a site's rows that lie together, one is read."""
    is_new = np.zeros(len(table.column("sample")), bool)
    for name in _KEY:
        start = 0
        for chunk in table.column(name).chunks:
            if len(codes := _codes(chunk)):
                is_new[start] = True
                is_new[start + 1 : start + len(codes)] |= codes[1:] != codes[:-1]
            start += len(codes)
    heads = np.flatnonzero(is_new)
    rows = table.rows(_KEY, heads)
    protein, position = names_in(rows, "protein"), rows.integers("position")
    for name, column in (("protein", protein), ("position", position)):
        if column.null_count:
            rows.fail(pc.index(column.is_null(), True).as_py(), f"it has no {name}")
    counts = rows.integers("multiplicity").fill_null(0).to_numpy().clip(0, 255)
    keys = (encode(protein)[0] << 40) + (position.to_numpy().astype(np.int64) << 8) + counts
    site = encode(keys)[0]
    rows = table.rows(QUANTIFIED_SITES.names, heads[first_rows(site)])
    columns = [
        names_in(rows, field.name) if field.type == pa.string() else rows.integers(field.name)
        for field in QUANTIFIED_SITES
    ]
    return np.repeat(site, np.diff(heads, append=len(is_new))), pa.table(columns, QUANTIFIED_SITES)


def _samples(table: _Columns) -> tuple[Indexes, list[str], list[str | None]]:
    """Each row's sample, and each sample's name and plex."""
    numbers: dict[str | None, int] = {}
    parts, firsts, start = [], [], 0
    for chunk in table.column("sample").chunks:
        codes = _codes(chunk.cast(pa.string()) if pa.types.is_integer(chunk.type) else chunk) + 1
        first = np.full(int(codes.max(initial=0)) + 1, -1)
        first[codes[::-1]] = np.arange(len(codes) - 1, -1, -1)
        at = np.sort(first[first >= 0])
        names = names_in(table.rows(["sample"], start + at), "sample").to_pylist()
        for row, name in zip(at.tolist(), names, strict=True):
            if name is None:
                raise InputError(f"{table.name}, row {start + row + 1}: it has no sample")
            firsts += [start + row] * (name not in numbers)
            first[codes[row]] = numbers.setdefault(name, len(numbers))
        parts.append(first[codes])
        start += len(chunk)
    plexes = table.rows(["plex"], np.array(firsts)).text("plex").to_pylist()
    return np.concatenate(parts), list(map(str, numbers)), plexes


def _measurements(
    record: dict[str, Any], names: list[str], plexes: list[str | None]
) -> tuple[list[Measurement], Indexes]:
    """What each sample was made of, as far as the table tells, and the sample of each."""
    try:
        recorded = [Measurement(**each) for each in record.get("measurements", [])]
    except TypeError as error:
        raise InputError(f"the runs in a table's metadata are damaged: {error}") from error
    numbers = {name: number for number, name in enumerate(names)}
    # A channel that is not in the table still shows the places of the others.
    found = [(each, numbers.get(each.quantified_as or "", -1)) for each in recorded]
    found = [(each, number) for each, number in found if number >= 0 or each.channel]
    inferred = []
    for number in set(numbers.values()) - {number for _, number in found}:
        name, plex = names[number], plexes[number]
        each = Measurement(plex, name.removeprefix(f"{plex}_")) if plex else Measurement(name)
        inferred.append((replace(each, quantified_as=name, is_inferred=True), number))
    found += sorted(inferred, key=lambda pair: natural_order(str(pair[0])))
    bare = [
        replace(each, quantified_as=names[n].removesuffix(f" ({plexes[n]})")) if n >= 0 else each
        for each, n in found
    ]
    return bare, np.array([number for _, number in found], np.int64)


def _new_samples(samples: Samples, owners: Indexes, names: list[str], design_name: str) -> Indexes:
    """For each sample of the table, that of the design, or -1."""
    new = np.full(len(names), -1)
    new[owners[owners >= 0]] = samples.numbers[owners >= 0]
    for owner in np.unique(owners[(owners >= 0) & (new[owners] != samples.numbers)]):
        runs = some_of(samples.measurements[n] for n in np.flatnonzero(owners == owner))
        raise InputError(
            f"{design_name} parts the runs {runs}, which were summed as the sample {names[owner]}; "
            "quantify again with this design"
        )
    if (new < 0).all():
        raise InputError(f"{design_name} excludes every sample")
    return new


def _summed_again(
    table: _Columns,
    site: Indexes,
    sample: Indexes,
    samples: Samples,
    owners: Indexes,
    are_ratios: bool,
    normalize: bool,
) -> SampleValues:
    """For a design that joins the table's samples, as fractions or repeats."""
    plain = "log2_ratio" if are_ratios else "intensity"
    if table.has_any(plain):
        values = table.numbers(plain)
    else:
        values = table.numbers("log2_intensity")
        values = values if are_ratios else np.exp2(values)
    measurement = np.zeros(owners.max() + 1, np.int64)
    measurement[owners[owners >= 0]] = np.flatnonzero(owners >= 0)
    # Each sample of the table is one measurement now, whatever it was summed from.
    numbers = np.where(np.isin(np.arange(len(owners)), measurement), samples.numbers, -1)
    measurement = measurement[sample]
    is_used = (~np.isnan(values) if are_ratios else values > 0) & (numbers[measurement] >= 0)
    return SampleValues.of(
        *(site[is_used], measurement[is_used], values[is_used], replace(samples, numbers=numbers)),
        are_ratios=are_ratios,
        normalize=normalize,
    )
