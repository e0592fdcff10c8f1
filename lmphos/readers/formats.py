"""Which format a source is in, by its content, and the reader for it."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from lmphos.errors import InputError
from lmphos.files.delimited import Header, open_delimited, possible_headers, read_head
from lmphos.files.opening import is_parquet
from lmphos.files.sheet import Sheet, ValueRequest, column_key
from lmphos.readers import (
    diann,
    diann_sites,
    fragpipe,
    fragpipe_sites,
    generic,
    maxquant,
    mzidentml,
    mztab,
    pepxml,
    percolator,
    proteome_discoverer,
    qpx,
    sage,
    site_tables,
    spectronaut,
    stored_psms,
)
from lmphos.readers.draft import Draft, Format

# The first to recognize a header reads it, so formats with telling names come first.
TABLES: dict[str, Format] = {
    "qpx": qpx.PSMS,
    "generic": generic.GENERIC,
    "sage": sage.RESULTS,
    "spectronaut": spectronaut.REPORT,
    "diann-site-report": diann_sites.REPORT,
    "diann-site-matrix": diann_sites.MATRIX,
    "diann-matrix": diann.MATRIX,
    "diann": diann.REPORT,
    "maxquant-sites": maxquant.SITES,
    "maxquant-peptides": maxquant.PEPTIDES,
    "maxquant": maxquant.PSMS,
    "fragpipe": fragpipe.PSMS,
    "fragpipe-sites": fragpipe_sites.SITES,
    "msstats": fragpipe.MSSTATS,
    "proteome-discoverer": proteome_discoverer.PSMS,
    "percolator": percolator.OUTPUT,
    "pin": percolator.INPUT,
    "sites": site_tables.SITE_LIST,
}
DOCUMENTS: dict[str, Callable[[Path, str, ValueRequest | None], Draft]] = {
    "mztab": mztab.read,
    "mzidentml": lambda path, name, _: mzidentml.read(path, name),
    "pepxml": lambda path, name, _: pepxml.read(path, name),
}
STORED = "lmphos"
_LINES_ABOVE_A_LIST = 12

Headers = dict[str, tuple[Header, str]]  # with the format, by a file's first line

# Tables of our own that have `protein` and `position`, and would pass for a list of sites.
_OWN_KEYS = ({"window", "predicted"}, {"msstatus"}, {"msprobability", "posterior"})


def is_own_table(keys: set[str]) -> bool:
    return any(keys >= own for own in _OWN_KEYS)


def document_format(head: str, name: str) -> str | None:
    if head.lstrip().startswith("<"):
        if re.search(r"<(\w+:)?MzIdentML\b", head):
            return "mzidentml"
        if re.search(r"<(\w+:)?msms_pipeline_analysis\b", head):
            return "pepxml"
        raise UnknownFormatError(
            f"{name} is XML, but neither mzIdentML nor pepXML; export one of those"
        )
    return "mztab" if mztab.is_mztab(head) else None


class UnknownFormatError(InputError):
    """As a workbook's sheet of notes, or a log in an engine's folder."""


def open_sheet(
    source: Path | pa.Table,
    name: str,
    format: str | None = None,
    known: Headers | None = None,
    start: str | None = None,
) -> tuple[str, Sheet]:
    """A source that is a table, and its format's name.

    `known` and a text file's `start`, from `read_start`, save work where there are many files.
    """
    if isinstance(source, pa.Table):
        sheet = Sheet.of_table(name, source)
    elif start is None and is_parquet(source):
        sheet = Sheet.of_parquet(name, source)
    else:
        return _open_text(source, name, format, {} if known is None else known, start)
    keys = {column_key(title) for title in sheet.header}
    found = format or _table_format(keys, sheet.name)
    if found in (None, "sites") and not site_tables.SITE_LIST.recognizes(keys):
        firsts = next(sheet.read(list(range(len(sheet.header)))), [])
        cells = [str(column[0].as_py()) if len(column) else "" for column in firsts]
        if header := _with_site_column(sheet.header, cells):
            return "sites", replace(sheet, header=header)
    if found is None:
        raise _unknown(sheet.name, sheet.header)
    return found, sheet


def _with_site_column(titles: list[str], cells: list[str]) -> list[str] | None:
    """The header with `site` above the first cell such as `TP53_S15`, if there is one."""
    place = next((n for n, cell in enumerate(cells) if site_tables.is_named_site(cell)), None)
    if place is None or len(titles) > len(cells) + 1:
        return None
    titles = [""] * (len(cells) - len(titles)) + titles  # R has no title above its row names
    others = ["" if column_key(title) in site_tables.POSITION_KEYS else title for title in titles]
    return [*others[:place], "site", *others[place + 1 :]]


def _table_format(keys: set[str], name: str) -> str | None:
    if keys >= stored_psms.KEYS:
        return STORED
    found = next((format for format, table in TABLES.items() if table.recognizes(keys)), None)
    if found == "sites" and is_own_table(keys):
        raise UnknownFormatError(
            f"{name} is a table of predictions or sites from lmphos, not search results"
        )
    return found


def _open_text(
    path: Path, name: str, format: str | None, known: Headers, start: str | None
) -> tuple[str, Sheet]:
    head = read_head(path, name, start)
    line = head[: head.find("\n")]
    header, found = known.get(line) or _find_header(head, name, format)
    if header.line == 0 and header.text == line:
        known[line] = header, found
    return found, open_delimited(path, name, header, TABLES[found].list_column, head)


def _find_header(head: str, name: str, format: str | None) -> tuple[Header, str]:
    headers = list(possible_headers(head))
    header, found = _best_header(headers, format, name)
    if found == STORED:
        raise UnknownFormatError(
            f"{name} is a table of PSMs that lmphos wrote as text; only Parquet can be read back"
        )
    if header is None:
        headers = [header for header in headers if any(header.cells)]
        if format in (None, "sites") and (listed := _header_of_a_list(headers)):
            return listed, "sites"
        header = max(headers or [Header(0, "\t", "")], key=_likelihood)
    if found is None:
        if head.lstrip().startswith(">"):
            raise UnknownFormatError(f"{name} is FASTA, not search results")
        raise _unknown(name, header.cells)
    return header, found


def _header_of_a_list(lines: list[Header]) -> Header | None:
    """For a list of sites that has no header, or none that names its column of sites."""
    above: Header | None = None
    for line in lines[:_LINES_ABOVE_A_LIST]:
        text = line.text.strip('\t,; "')
        if site_tables.is_named_site(text) and len(line.cells) < 3 and "\t" not in text:
            return Header(
                line.line - 1,
                "\t" if ";" in line.text or " " in line.text else line.delimiter,
                "site",
            )
        if line is lines[0] and site_tables.BARE_LINE.fullmatch(line.text):
            delimiter = line.delimiter if len(line.cells) > 1 else " "
            return Header(line.line - 1, delimiter, f"protein{delimiter}position")
        has_titles = above and above.delimiter == line.delimiter and len(above.cells) > 1
        titles = above.cells if above and has_titles else [""] * len(line.cells)
        if line.delimiter != " " and (cells := _with_site_column(titles, line.cells)):
            return Header(
                line.line - 1, line.delimiter, line.delimiter.join(f'"{c}"' for c in cells)
            )
        above = line if line.delimiter != " " else above
    return None


def _best_header(
    headers: list[Header], format: str | None, name: str
) -> tuple[Header | None, str | None]:
    """The likeliest line that a format recognizes, and that format."""
    best, best_format, likelihood = None, format, (False, 0)
    for header in headers:
        # Rows of data have too few cells to win, and are not worth a closer look.
        if (header.delimiter != " ", header.text.count(header.delimiter) + 1) <= likelihood:
            continue
        if format in TABLES:
            found = format if TABLES[format].recognizes(header.keys) else None
        else:
            found = _table_format(header.keys, name)
        if found and _likelihood(header) > likelihood:
            best, best_format, likelihood = header, found, _likelihood(header)
    return best, best_format


def _likelihood(header: Header) -> tuple[bool, int]:
    """A title may hold a column's name, but has spaces between its words, or fewer cells."""
    return header.delimiter != " ", len(header.keys)


def _unknown(name: str, titles: list[str]) -> InputError:
    shown = ", ".join(repr(title[:30]) for title in titles[:6]) + ", ..." * (len(titles) > 6)
    return UnknownFormatError(
        f"{name} is in no format that lmphos knows (its columns: {shown}); a table of your own "
        "needs a column `peptidoform`, or `protein` and `position`, or sites such as TP53_S15"
    )
