"""A table of quantities read back, and its samples matched to a design."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import (
    Flags,
    Floats,
    Indexes,
    encode,
    first_rows,
    flags_of,
    ranks_of,
)
from lmphos.errors import InputError
from lmphos.files.delimited import Header
from lmphos.files.provenance import from_frame, provenance_of
from lmphos.files.sheet import Rows
from lmphos.files.stored import TableSource
from lmphos.files.user_tables import names_in, open_table
from lmphos.quantities.design import Design
from lmphos.quantities.features import Measurement
from lmphos.quantities.quantity_columns import Columns
from lmphos.quantities.sample_values import SampleValues
from lmphos.quantities.samples import Samples, natural_order, some_of
from lmphos.quantities.study_values import StudyValues
from lmphos.schemas.quantities import QUANTIFIED_SITES

log = logging.getLogger(__name__)

_NEEDED = ("protein", "position", "sample")
_WANTED = "the columns of `quantify`'s table: protein, position, sample and log2_intensity"
_KEY = ("protein", "position", "multiplicity")


def read_quantities(source: TableSource, design: Design) -> StudyValues:
    frame: Any = source
    if hasattr(frame, "attrs") and set(_NEEDED) <= set(frame.columns):
        source = from_frame(frame)
    with open_table(source, _header_of, _WANTED) as sheet:
        if not all(map(sheet.has, _NEEDED)) or not sheet.has("log2_intensity", "intensity"):
            raise InputError(f"{sheet.name} lacks {_WANTED}")
        table = Columns(source, sheet)
        table.load([*_KEY, "sample", "log2_intensity", "plex"])
        if not len(table.column("sample")):
            raise InputError(f"{sheet.name} has no rows")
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
            sample = sample if (new == np.arange(len(new))).all() else new[sample]
            values = _matrix(table, site, sample, (len(samples.each), len(sites)))
        else:
            log.info("Summing and normalizing the values again, for the samples of the design")
            normalize = record.get("options", {}).get("normalize", True)
            summed = _summed_again(table, site, sample, samples, owners, are_ratios, normalize)
            values = summed.matrix(len(sites))
    return StudyValues(sites, samples.each, values, are_ratios, samples.named_in(design))


def _header_of(line: Header) -> Header | None:
    return line if line.keys >= set(_NEEDED) else None


def _matrix(table: Columns, site: Indexes, sample: Indexes, shape: tuple[int, int]) -> Floats:
    values = table.numbers("log2_intensity")
    if sample.min() < 0:  # the design excludes it
        is_used = sample >= 0
        site, sample, values = site[is_used], sample[is_used], values[is_used]
    # By site, as the rows are, so that filling it is one pass through memory.
    cells = site * shape[0]
    cells += sample
    is_ordered = (cells[1:] > cells[:-1]).all()
    if is_ordered and len(cells) == shape[0] * shape[1]:
        return values.reshape(shape[::-1]).T
    matrix = np.full(shape[::-1], np.nan)
    matrix.ravel()[cells] = values
    if not is_ordered and len(ranks_of(cells)[1]) < len(cells):
        raise InputError(
            f"{table.name} has several rows for one protein, position, multiplicity and sample"
        )
    return matrix.T


def _differs_from_previous(chunk: pa.Array) -> Flags:
    cells = chunk.indices if pa.types.is_dictionary(chunk.type) else chunk
    if cells.null_count == len(cells):
        return np.zeros(len(cells) - 1, bool)
    differs = pc.not_equal(cells[1:], cells[:-1])
    return flags_of(pc.or_kleene(differs, pc.xor(cells[1:].is_null(), cells[:-1].is_null())))


def _sites(table: Columns) -> tuple[Indexes, pa.Table]:
    """Each row's site, and the sites. Of a site's rows that lie together, one is read."""
    is_new = np.zeros(len(table.column("sample")), bool)
    for name in _KEY:
        start = 0
        for chunk in table.column(name).chunks:
            if len(chunk):
                is_new[start] = True
                is_new[start + 1 : start + len(chunk)] |= _differs_from_previous(chunk)
            start += len(chunk)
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


def _samples(table: Columns) -> tuple[np.ndarray, list[str], list[str | None]]:
    """Each row's sample, and each sample's name and plex."""
    column, numbers = table.column("sample"), dict[str | None, int]()
    sample, rows, start = np.empty(len(column), np.int32), [], 0
    for chunk in column.chunks:
        if not pa.types.is_dictionary(chunk.type):
            chunk = chunk.dictionary_encode()
        words = Rows(table.name, np.arange(len(chunk.dictionary)), {"sample": chunk.dictionary}, {})
        names = [*names_in(words, "sample").to_pylist(), None]
        codes = chunk.indices.cast(pa.int32()).fill_null(len(names) - 1).to_numpy()
        # A dictionary may hold names that no row has.
        row_with = np.full(len(names), -1, np.int32)
        row_with[codes] = np.arange(len(codes), dtype=np.int32)
        for row in np.sort(row_with[row_with >= 0]).tolist():
            if (name := names[codes[row]]) is None:
                raise InputError(f"{table.name}, row {start + row + 1}: it has no sample")
            rows += [start + row] * (name not in numbers)
            numbers.setdefault(name, len(numbers))
        own = np.array([numbers.get(name, -1) for name in names], np.int32)
        np.take(own, codes, out=sample[start : start + len(codes)], mode="clip")
        start += len(codes)
    plexes = table.rows(["plex"], np.array(rows)).text("plex").to_pylist()
    return sample, list(map(str, numbers)), plexes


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
    found = [(each, numbers.get(each.known_as or "", -1)) for each in recorded]
    found = [(each, number) for each, number in found if number >= 0 or each.channel]
    inferred = []
    for number in set(numbers.values()) - {number for _, number in found}:
        name, plex = names[number], plexes[number]
        each = Measurement(plex, name.removeprefix(f"{plex}_")) if plex else Measurement(name)
        inferred.append((replace(each, known_as=name, is_inferred=True), number))
    found += sorted(inferred, key=lambda pair: natural_order(str(pair[0])))
    bare = [
        replace(each, known_as=names[n].removesuffix(f" ({plexes[n]})")) if n >= 0 else each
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
    table: Columns,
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
