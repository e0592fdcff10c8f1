"""ProForma as the PSM table has it: written, read back, and with its phosphates moved."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import encode, flags_of
from lmphos.columns.ragged import ranges
from lmphos.columns.text import bytes_of, strings_of
from lmphos.errors import InputError
from lmphos.peptides.modifications import PHOSPHO
from lmphos.peptides.modified import ANYWHERE, Marks, Peptides, sort_items
from lmphos.peptides.notation import split_tags

_ROWS_AT_ONCE = 200_000


def read_proforma(peptidoforms: pa.Array | pa.ChunkedArray) -> Peptides:
    """Each modification under the name that it has there, and without its group."""
    codes, distinct = encode(peptidoforms)

    def fail(_: int, cause: str) -> NoReturn:
        raise InputError(f"a peptidoform of the PSM table is damaged: {cause}")

    tagged = split_tags(distinct, fail)
    spellings = pc.replace_substring_regex(tagged.tags, "#.*", "")
    labels, names = encode(pa.concat_arrays([pa.array([PHOSPHO]), spellings]))
    positions = np.where(flags_of(pc.ends_with(tagged.tags, "#?")), ANYWHERE, tagged.positions)
    marks = Marks(tagged.rows, positions, labels[1:])[flags_of(pc.not_equal(spellings, ""))]

    counts = np.bincount(marks.rows, minlength=len(distinct))
    rows, items = ranges((np.cumsum(counts) - counts)[codes], counts[codes])
    marks = replace(marks[items], rows=rows)
    return Peptides(tagged.sequences.take(codes), fail, marks, names.to_pylist())


def without_groups(peptidoforms: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """`S[Phospho#g1(0.9)]T[#g1(0.1)]` as `S[Phospho]T`."""
    return pc.replace_substring_regex(peptidoforms, r"\[#[^\]]*\]|#\w[^\]]*", "")


def with_phosphates_at(
    peptidoforms: pa.ChunkedArray, sequences: pa.ChunkedArray, placements: Sequence[pl.DataFrame]
) -> list[pa.ChunkedArray]:
    """For each table of `psm_id` and `offset`, the peptidoforms with `[Phospho]` just there.

    A phosphate on another residue than S, T or Y stays.
    """

    def batch(start: int) -> Iterator[pa.Array]:
        written = peptidoforms.slice(start, _ROWS_AT_ONCE)
        peptides = read_proforma(written)
        differs = pc.not_equal(peptides.sequences, sequences.slice(start, _ROWS_AT_ONCE))
        for text in written.filter(differs).fill_null("")[:1].to_pylist():
            raise InputError(f"the peptidoform {text[:80]!r} is not that of its row's peptide")
        others = peptides.marks[~peptides.is_site_phosphate]
        for placement in placements:
            own = placement.filter(pl.col("psm_id").is_between(start, start + len(written), "left"))
            rows, offsets = (column.to_numpy().astype(np.int64) for column in own)
            marks = Marks(rows - start, offsets, np.zeros_like(rows)) + others
            order, _ = sort_items(marks.rows, marks.positions)
            yield write_proforma(replace(peptides, marks=marks[order]))

    batches = [list(batch(start)) for start in range(0, len(peptidoforms), _ROWS_AT_ONCE)]
    return [
        pa.chunked_array([parts[number] for parts in batches], pa.string())
        for number in range(len(placements))
    ]


def write_proforma(peptides: Peptides) -> pa.Array:
    """The marks must be in order. Each sequence is cut after them, and joined with their tags."""
    if peptides.as_written is not None and not peptides.as_written.null_count:
        return peptides.as_written
    text, offsets = peptides.text_and_offsets
    marks, size = peptides.marks, len(peptides.marks.rows)
    lengths = peptides.lengths[marks.rows]
    # ProForma has one `?` or `-` for all the tags at a place.
    is_new = np.ones(size + 1, bool)
    is_new[1:-1] = (np.diff(marks.rows) != 0) | (np.diff(marks.positions) != 0)
    styles = np.select(
        [
            (marks.positions == ANYWHERE) & is_new[1:],
            (marks.positions == 0) & is_new[1:],
            (marks.positions > lengths) & is_new[:-1],
        ],
        [1, 2, 3],
    )
    forms = ("[{}]", "[{}]?", "[{}]-", "-[{}]")
    tags = pa.array([form.format(name) for name in peptides.names for form in forms])

    # One piece for each mark, and one more for each row.
    mark_pieces = np.arange(size) + marks.rows
    ends = np.empty(size + len(peptides), np.int64)
    row_ends = np.cumsum(np.bincount(marks.rows, minlength=len(peptides)) + 1)
    ends[row_ends - 1] = offsets[1:]
    ends[mark_pieces] = offsets[marks.rows] + np.clip(marks.positions, 0, lengths)
    tag_numbers = np.full(len(ends), len(tags))
    tag_numbers[mark_pieces] = np.arange(len(tags)).reshape(-1, len(forms))[marks.labels, styles]
    after = pa.concat_arrays([tags, pa.array([""])]).take(tag_numbers)
    joined = pc.binary_join_element_wise(strings_of(text, np.append(0, ends)), after, "")
    written, piece_offsets = bytes_of(joined)
    proforma = strings_of(written, piece_offsets[np.append(0, row_ends)])
    n_unplaced = np.bincount(marks.rows[(marks.positions == ANYWHERE) & (marks.labels == 0)])
    for n in np.unique(n_unplaced[n_unplaced > 1])[::-1]:
        repeated = rf"^(\[{PHOSPHO}\]){{{n}}}([\[?])"
        proforma = pc.replace_substring_regex(proforma, repeated, rf"\1^{n}\2")
    return proforma if peptides.as_written is None else pc.coalesce(peptides.as_written, proforma)
