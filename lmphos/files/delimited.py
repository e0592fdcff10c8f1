"""Text tables as people save them: any usual separator, quotes, titles, empty and ragged rows."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lmphos.columns.arrays import Flags, Indexes, flags_of
from lmphos.columns.text import Bytes, pieces, strings_of
from lmphos.errors import InputError
from lmphos.files.opening import open_input
from lmphos.files.sheet import Sheet, column_key

MAX_LINE_CHARACTERS = 8_000_000
MAX_TITLE_LINES = 100
DELIMITERS = "\t,;| "

_BLOCK_CHARACTERS = 4_000_000  # under the limit, so only a block's last line can pass it
HEAD_CHARACTERS = 1_000_000
_MAX_LINES_IN_A_CELL = 100


def read_blocks(path: Path, name: str, size: int = _BLOCK_CHARACTERS) -> Iterator[str]:
    """The text, in pieces that end where a line does. Only the last may lack its newline."""
    with open_input(path, name) as file:
        while block := file.read(size):
            started = len(block) - block.rfind("\n") - 1
            rest = file.readline(MAX_LINE_CHARACTERS + 2 - started)
            if started + len(rest.rstrip("\n")) > MAX_LINE_CHARACTERS:
                raise InputError(f"{name}: a line is over {MAX_LINE_CHARACTERS:,} characters long")
            block += rest
            if '"' in block and block.count('"') % 2:
                block += _through_next_quote(file)
            yield block


def _through_next_quote(file: IO[str]) -> str:
    """Keeps a quoted cell of several lines in one block."""
    text = ""
    for _ in range(_MAX_LINES_IN_A_CELL):
        text += file.readline(MAX_LINE_CHARACTERS)
        if text.count('"') % 2 or len(text) >= MAX_LINE_CHARACTERS:
            break
    return text


def read_start(path: Path, name: str) -> str:
    """Not to the end of a line: XML may have only one."""
    with open_input(path, name) as file:
        return file.read(HEAD_CHARACTERS)


def read_head(path: Path, name: str, start: str | None = None) -> str:
    """The first lines. A small file's `start` is all of it."""
    is_whole = start is not None and len(start) < HEAD_CHARACTERS
    head = start or "" if is_whole else next(read_blocks(path, name, HEAD_CHARACTERS), "")
    if not head.strip():
        raise InputError(f"{name} is empty")
    if head.startswith(("PK\x03\x04", "\ufffd\ufffd\x11")):
        raise InputError(
            f"{name} is a workbook or an archive; save it as .xlsx, or end its name in .zip"
        )
    if "\0" in head[:1000]:
        raise InputError(f"{name} is not text")
    return head


def split_line(line: str, delimiter: str) -> list[str]:
    try:
        spaced = delimiter != "\t"
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=spaced), [])
    except csv.Error:
        cells = line.split(delimiter)
    return [cell.strip().lstrip("\ufeff") for cell in cells]


@dataclass(frozen=True)
class Header:
    line: int  # from 0
    delimiter: str
    text: str

    @cached_property
    def cells(self) -> list[str]:
        return split_line(self.text, self.delimiter)

    @cached_property
    def keys(self) -> set[str]:
        return {column_key(cell) for cell in self.cells}


HeaderOf = Callable[[Header], Header | None]


def possible_headers(head: str) -> Iterator[Header]:
    """Each of the first lines, split at the separator that it has most of."""
    for number, line in enumerate(head.split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES]):
        bare = re.sub(r'"[^"]*"', "", line) if '"' in line else line
        delimiter = "\t" if "\t" in bare else max(DELIMITERS[:-1], key=bare.count)
        yield Header(number, delimiter, line)
        # R's `write.table` puts spaces between quoted names.
        if delimiter not in bare and " " in bare.strip(" ") + bare[:1] and line[:1] not in "# ":
            yield Header(number, " ", line.rstrip())


def open_delimited(
    path: Path, name: str, header: Header, list_column: str | None = None, head: str | None = None
) -> Sheet:
    """The rows under a header. Spare cells join the last column if its key fits `list_column`.

    `head` is what `read_head` gave, which spares a small file a second reading.
    """
    head = head or read_head(path, name)
    cells = list(header.cells)
    named = cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=1)]
    overflows = bool(list_column and re.fullmatch(list_column, column_key(named[-1])))
    if overflows:
        cells = named
    elif _has_row_names(head, header):
        cells.insert(0, "")

    def blocks() -> Iterator[str]:
        to_skip = header.line + 1
        for block in [head] if len(head) < HEAD_CHARACTERS else read_blocks(path, name):
            if to_skip:
                *skipped, block = (block + "\n" * (block.count("\n") < to_skip)).split(
                    "\n", to_skip
                )
                to_skip -= len(skipped)
                # Percolator input may hold a line of weights here.
                block = re.sub(r'\A\s*"?(?i:DefaultDirection)\b.*\n?', "", block)
            yield block

    sheet = sheet_of_blocks(name, cells, header.delimiter, blocks, overflows)
    # A comma between digits is read by its column's other cells, which must be the file's own.
    is_plain = len(head) < HEAD_CHARACTERS and (
        '"' not in head if header.delimiter == "," else not re.search(r",(?<=\d,)\d", head)
    )
    return replace(sheet, may_be_joined=is_plain)


def find_delimited(path: Path, name: str, header_of: HeaderOf) -> Sheet | None:
    """The rows under the first line for which `header_of` gives a header."""
    head = read_head(path, name)
    header = next(filter(None, map(header_of, possible_headers(head))), None)
    return open_delimited(path, name, header, head=head) if header else None


def _has_row_names(head: str, header: Header) -> bool:
    """R writes a name before each row, and no title above those."""
    lines = head.split("\n", header.line + 2)
    line = lines[header.line + 1] if len(lines) > header.line + 1 else ""
    cells = split_line(line, header.delimiter)
    is_one_longer = len(cells) == len(header.cells) + 1
    return is_one_longer and cells[0].isdigit() and (line[0] == '"' or cells[-1] != "")


def sheet_of_blocks(
    name: str,
    header: list[str],
    delimiter: str,
    blocks: Callable[[], Iterator[str]],
    overflows: bool = False,
) -> Sheet:
    def read(wanted: list[int]) -> Iterator[list[pa.Array]]:
        parser = _Parser(name, header, delimiter, wanted, overflows)
        yield from (parser.parse(block) for block in blocks() if block and not block.isspace())
        parser.check_end()

    return Sheet(name, header, read)


@dataclass
class _Parser:
    name: str
    header: list[str]
    delimiter: str
    wanted: list[int]
    overflows: bool
    n_rows: int = 0
    n_short_rows: int = 0
    last_is_short: bool = False
    last_is_ended: bool = True

    def parse(self, block: str) -> list[pa.Array]:
        self.last_is_short, self.last_is_ended = False, block.endswith("\n")
        if not self.last_is_ended:
            block += "\n"
        is_quoted = '"' in block or self.delimiter == " "
        columns = self._parse_regular(block, is_quoted) if is_quoted or not self.overflows else None
        if columns is None and is_quoted:
            columns = self._split(self._unquoted(block), "\x1f", "\x1e")
        elif columns is None:
            columns = self._split(block, self.delimiter, "\n")
        self.n_rows += len(columns[0])
        return columns

    def check_end(self) -> None:
        # Some writers leave out a row's last empty cells, but not in the last row alone.
        if self.last_is_short and (self.n_short_rows == 1 or not self.last_is_ended):
            raise InputError(
                f"{self.name} looks cut off: its last row, {self.n_rows}, has fewer cells than "
                "the header"
            )

    def _parse_regular(self, block: str, is_quoted: bool) -> list[pa.Array] | None:
        """None unless each line is one full row of data."""
        names = [str(index) for index in range(len(self.header))]
        included = [names[index] for index in self.wanted]
        data = block.encode()
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter),
                pyarrow.csv.ConvertOptions(
                    include_columns=included,
                    column_types=dict.fromkeys(included, pa.string()),
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if is_quoted and (len(table) != data.count(b"\n") or data.count(b'"') % 2):
            return None
        columns = [column.combine_chunks() for column in table.columns]
        is_empty = np.ones(len(table), bool)
        for column in columns:
            if is_quoted and pc.starts_with(column, ' "').true_count:
                return None
            if is_empty.any():
                is_empty &= pc.binary_length(pc.ascii_trim_whitespace(column)).to_numpy() == 0
        repeats_header = pc.equal(columns[-1], self.header[self.wanted[-1]] or "\n").true_count
        has_comment = pc.starts_with(columns[0], "#").true_count or self._has_annotations(block)
        return None if is_empty.any() or repeats_header or has_comment else columns

    def _has_annotations(self, block: str) -> bool:
        """Perseus puts rows that start with `#!{` under the header."""
        return not self.n_rows and block.startswith(("#!{", '"#!{'))

    def _unquoted(self, block: str) -> str:
        """With ASCII's own separators of cells and rows, which need no quotes."""
        csv.field_size_limit(MAX_LINE_CHARACTERS)
        lines = io.StringIO(re.sub(r'" +(?=[\t,;|\n])', '"', block))
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        try:
            return "".join("\x1f".join(cells) + "\x1e" for cells in reader)
        except csv.Error as error:
            raise InputError(
                f"{self.name}, near row {self.n_rows + reader.line_num}: a quote is not closed, "
                f"or the file is cut off ({error})"
            ) from error

    def _split(self, block: str, delimiter: str, newline: str) -> list[pa.Array]:
        """Rows of any length, cut at every delimiter."""
        text, width = np.frombuffer(block.encode(), np.uint8), len(self.header)
        ends = np.flatnonzero((text == ord(delimiter)) | (text == ord(newline)))
        lasts = np.flatnonzero(text[ends] == ord(newline))
        firsts, line_starts = np.append(0, lasts[:-1] + 1), np.append(0, ends[lasts] + 1)
        is_data = ~self._is_filler(text, line_starts, delimiter)
        firsts, lasts, starts = firsts[is_data], lasts[is_data], line_starts[:-1][is_data]
        counts, line_ends = lasts - firsts + 1, ends[lasts]

        n_named = max((index + 1 for index, title in enumerate(self.header) if title), default=0)
        self.n_short_rows += int((counts < n_named).sum())
        self.last_is_short = bool((counts[-1:] < n_named).any())
        if not self.overflows and (long := np.flatnonzero(counts > width)).size:
            spare = pieces(text, ends[firsts[long] + width - 1], line_ends[long])
            has_spare = pc.not_equal(pc.ascii_trim(spare, f" {delimiter}"), "")
            if has_spare.true_count:
                row = self.n_rows + long[pc.index(has_spare, True).as_py()] + 1
                raise InputError(
                    f"{self.name}, row {row}: more cells than the header's {width}; "
                    f"put a cell that holds {self.delimiter!r} in quotes"
                )

        columns = []
        for index in self.wanted:
            runs_on = self.overflows and index == width - 1
            end = line_ends if runs_on else ends[np.minimum(firsts + index, lasts)]
            start = ends[np.minimum(firsts + index - 1, lasts)] + 1 if index else starts
            column = pieces(text, np.minimum(start, end), end)
            if runs_on and delimiter != "\t":
                column = pc.replace_substring(column, delimiter, "\t")
            columns.append(pc.ascii_rtrim(column, "\t") if runs_on else column)
        return columns

    def _is_filler(self, text: Bytes, line_starts: Indexes, delimiter: str) -> Flags:
        """Empty rows, comments, Perseus's annotations, and the header again, as after `cat`."""
        lines, title_line = strings_of(text, line_starts), delimiter.join(self.header)
        is_filler = flags_of(pc.starts_with(lines, title_line)) & (len(self.header) > 1)
        first_bytes = text[line_starts[:-1]].view(np.int8)
        suspects = np.flatnonzero((first_bytes <= ord("#")) | (first_bytes == ord(delimiter)))
        gap = rf"\x{ord(delimiter):02x}"
        pattern = rf"^[\s\x1a\x1e{gap}]*$|^#[^{gap}]*[\s\x1e{gap}]*$|^#!\{{"
        is_filler[suspects] = flags_of(pc.match_substring_regex(lines.take(suspects), pattern))
        is_filler[suspects] |= flags_of(pc.starts_with(lines.take(suspects), f"\ufeff{title_line}"))
        return is_filler
