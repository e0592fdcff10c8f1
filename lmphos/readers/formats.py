"""Which format a source is in, by its content, and the reader for it."""

import re
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from lmphos.errors import InputError
from lmphos.readers import (
    diann,
    fragpipe,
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
from lmphos.tables.delimited import (
    HEAD_CHARACTERS,
    Header,
    open_delimited,
    possible_headers,
    read_head,
)
from lmphos.tables.opening import is_parquet, open_input, regular_file
from lmphos.tables.sheet import Sheet, column_key

# The first to recognize a header reads it, so formats with telling names come first.
TABLES: dict[str, Format] = {
    "qpx": qpx.PSMS,
    "generic": generic.GENERIC,
    "sage": sage.RESULTS,
    "spectronaut": spectronaut.REPORT,
    "diann": diann.REPORT,
    "maxquant-sites": maxquant.SITES,
    "maxquant": maxquant.PSMS,
    "fragpipe": fragpipe.PSMS,
    "fragpipe-sites": fragpipe.SITES,
    "msstats": fragpipe.MSSTATS,
    "proteome-discoverer": proteome_discoverer.PSMS,
    "percolator": percolator.OUTPUT,
    "pin": percolator.INPUT,
    "sites": site_tables.SITE_LIST,
}
DOCUMENTS: dict[str, Callable[[Path, str], Draft]] = {
    "mztab": mztab.read,
    "mzidentml": mzidentml.read,
    "pepxml": pepxml.read,
}
STORED = "lmphos"

# Tables of our own that have `protein` and `position`, and would pass for a list of sites.
_OWN_KEYS = ({"window", "predicted"}, {"msstatus"}, {"msprobability", "posterior"})


def file_of(path: Path) -> Path:
    """The file to read: itself, or the PSMs in an `.idparquet` folder."""
    if path.is_dir():
        if not (path / "psms.parquet").is_file():
            raise InputError(
                f"{path} is a folder with no psms.parquet; name the result files in it"
            )
        return path / "psms.parquet"
    return regular_file(path)


def is_own_table(keys: set[str]) -> bool:
    return any(keys >= own for own in _OWN_KEYS)


def document_format(path: Path, name: str) -> str | None:
    with open_input(path, name) as file:
        head = file.read(HEAD_CHARACTERS)  # not to the end of a line: XML may have only one
    if head.lstrip().startswith("<"):
        if re.search(r"<(\w+:)?MzIdentML\b", head):
            return "mzidentml"
        if re.search(r"<(\w+:)?msms_pipeline_analysis\b", head):
            return "pepxml"
        raise InputError(f"{name} is XML, but neither mzIdentML nor pepXML; export one of those")
    return "mztab" if mztab.is_mztab(head) else None


def open_sheet(source: Path | pa.Table, format: str | None = None) -> tuple[str, Sheet]:
    """A source that is a table, and its format's name."""
    if isinstance(source, pa.Table):
        sheet = Sheet.of_table("the table in memory", source)
    elif is_parquet(source):
        sheet = Sheet.of_parquet(str(source), source)
    else:
        return _open_text(source, format)
    keys = {column_key(title) for title in sheet.header}
    found = format or _table_format(keys, sheet.name)
    if found is None:
        raise _unknown(sheet.name, sheet.header)
    return found, sheet


def _table_format(keys: set[str], name: str) -> str | None:
    if keys >= stored_psms.KEYS:
        return STORED
    found = next((format for format, table in TABLES.items() if table.recognizes(keys)), None)
    if found == "sites" and is_own_table(keys):
        raise InputError(
            f"{name} is a table of predictions or sites from lmphos, not search results"
        )
    return found


def _open_text(path: Path, format: str | None) -> tuple[str, Sheet]:
    name = str(path)
    head = read_head(path, name)
    headers = list(possible_headers(head))
    header, found = _best_header(headers, format, name)
    if found == STORED:
        raise InputError(
            f"{name} is a table of PSMs that lmphos wrote as text; only Parquet can be read back"
        )
    if header is None:
        headers = [header for header in headers if any(header.cells)]
        first = headers[0] if headers else Header(0, "\t", "")
        if format in (None, "sites") and site_tables.BARE_LINE.fullmatch(first.text):
            delimiter = first.delimiter if len(first.cells) > 1 else " "
            header, found = (
                Header(first.line - 1, delimiter, f"protein{delimiter}position"),
                "sites",
            )
        else:
            header = max([first, *headers], key=_likelihood)
    if found is None:
        if head.lstrip().startswith(">"):
            raise InputError(f"{name} is FASTA, not search results")
        raise _unknown(name, header.cells)
    return found, open_delimited(path, name, header, TABLES[found].list_column)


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
    return InputError(
        f"{name} is in no format that lmphos knows (its columns: {shown}); a table of your own "
        "needs a column `peptidoform`, or `protein` and `position`"
    )
