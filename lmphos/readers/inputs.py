"""From what a user names (files, folders, archives, workbooks, DataFrames) to single inputs."""

import hashlib
import logging
import os
import shutil
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lmphos.errors import InputError, unreadable
from lmphos.files.delimited import read_start
from lmphos.files.opening import faults_of_reading, is_parquet, is_zip, only_member, regular_file
from lmphos.files.provenance import file_sha256, from_frame
from lmphos.files.sheet import Sheet, column_key
from lmphos.files.stored import name_of
from lmphos.files.workbooks import is_workbook, save_sheets
from lmphos.readers import formats, stored_psms
from lmphos.readers.folders import best_view, rank_of
from lmphos.schemas.psms import PSMS

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Input:
    """One table or document."""

    name: str  # for messages
    content: Path | pa.Table
    path: Path | None = None  # as the user knows it
    file_name: str = ""  # its own, inside any archive
    sheet_title: str = ""  # where a workbook has several tables

    @contextmanager
    def faults(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            cause = (
                getattr(error, "strerror", None) or f"it is cut off, damaged or mistyped ({error})"
            )
            raise unreadable(f"cannot read {self.name}: {cause}", error) from error

    @cached_property
    def sha256(self) -> str:
        """Empty for a table in memory."""
        if self.path is None:
            return ""
        with self.faults():
            digest = file_sha256(self.path)
        title = self.sheet_title
        return hashlib.sha256((digest + title).encode()).hexdigest() if title else digest

    @cached_property
    def titles(self) -> list[str] | None:
        """None for text."""
        with self.faults():
            if isinstance(self.content, pa.Table):
                return self.content.column_names
            return pq.read_schema(self.content).names if is_parquet(self.content) else None

    @property
    def is_stored(self) -> bool:
        return {column_key(title) for title in self.titles or []} >= stored_psms.KEYS

    def open(
        self, format: str | None = None, known: formats.Headers | None = None
    ) -> tuple[str, Sheet | None]:
        """Its format and, unless that is a document, its table."""
        with self.faults():
            start = read_start(self.content, self.name) if self.titles is None else None
            found = formats.document_format(start, self.name) if start else None
            if format in ("mzidentml", "pepxml") and format != found:
                raise InputError(f"{self.name} is not XML in the format {format}")
            if (format := format or found) in formats.DOCUMENTS:
                if start is None:
                    raise InputError(f"{self.name} is a table, not {format}")
                return str(format), None
            format, sheet = formats.open_sheet(self.content, self.name, format, known, start)
        return format, replace(sheet, file_name=self.file_name)

    def whole(self, format: str) -> pa.Table:
        """Every cell as it came."""
        sheet = self.open(format)[1]
        assert sheet is not None
        return sheet.whole()


@contextmanager
def open_inputs(sources: Sequence[Any], format: str | None = None) -> Iterator[list[Input]]:
    """Workbooks are unpacked into a temporary folder, which lasts as long as the block."""
    with ExitStack() as stack:

        def scratch() -> Path:
            return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lmphos-")))

        unpacked = cache(lambda path: _unpacked(path, format, scratch))
        inputs: list[Input] = []
        for source in sources:
            if not isinstance(source, str | os.PathLike):
                inputs.append(Input(name_of(source), _as_table(source)))
            elif (path := Path(source)).is_dir():
                chosen = best_view(path, format, cache(lambda path: _format_of(unpacked, path)))
                inputs += [item for path in chosen for item in unpacked(path)]
            else:
                inputs += unpacked(regular_file(path))
        yield list(dict.fromkeys(inputs))


def _format_of(unpacked: Callable[[Path], list[Input]], path: Path) -> str | None:
    try:
        return unpacked(path)[0].open()[0]
    except formats.UnknownFormatError:
        return None
    except InputError:
        if path.stat().st_size:  # a damaged result must not give way to a lesser view
            raise
        return None


def _unpacked(path: Path, format: str | None, scratch: Callable[[], Path]) -> list[Input]:
    name, content, file_name = str(path), path, path.name
    if is_zip(path):
        with faults_of_reading(name), zipfile.ZipFile(path) as archive:
            member = only_member(archive, name)
            file_name = member.rpartition("/")[2]
            # Text is read as it is unpacked. These two are read from their ends.
            if is_workbook(file_name) or file_name.lower().endswith(".parquet"):
                content = scratch() / f"member{Path(file_name).suffix}"
                with archive.open(member) as packed, content.open("wb") as file:
                    shutil.copyfileobj(packed, file)
    if not is_workbook(file_name):
        return [Input(name, content, path, file_name)]
    sheets = [
        Input(f"{name}, sheet {title!r}", saved, path, file_name, title)
        for title, saved in save_sheets(content, name, scratch())
    ]
    chosen = _best_sheets(name, sheets, format)
    return [replace(chosen[0], sheet_title="")] if len(chosen) == 1 else chosen


def _best_sheets(name: str, sheets: list[Input], format: str | None) -> list[Input]:
    """Those of the best format among them, so that no two are views of the same matches."""
    if not sheets:
        raise InputError(f"{name} is empty")
    if len(sheets) == 1:
        return sheets
    ranks: dict[Input, tuple[int, bool]] = {}
    for sheet in sheets:
        with suppress(formats.UnknownFormatError):
            found, table = sheet.open()
            is_of_peptides = table is not None and bool(table.matching("x?psms|numberofpsms"))
            if format in (None, found):
                ranks[sheet] = rank_of(found), is_of_peptides
    if not ranks:
        titles = ", ".join(repr(sheet.sheet_title) for sheet in sheets)
        raise formats.UnknownFormatError(
            f"no sheet of {name} is in a format that lmphos knows: {titles}"
        )
    chosen = [sheet for sheet, rank in ranks.items() if rank == min(ranks.values())]
    titles = ", ".join(repr(sheet.sheet_title) for sheet in chosen)
    log.warning("%s: reading %s, of its %d sheets", name, titles, len(sheets))
    return chosen


def _as_table(source: Any) -> pa.Table:
    if isinstance(source, pa.Table):
        return source
    if not hasattr(source, "attrs"):
        raise InputError(f"search results are paths or tables, not {type(source).__name__}")
    try:
        if "features" not in source.columns:
            return from_frame(source)
        # Arrow cannot tell that pandas' lists of pairs are a map.
        features = pa.array(source["features"], PSMS.field("features").type, from_pandas=True)
        return from_frame(source.drop(columns="features")).append_column("features", features)
    except pa.ArrowException as error:
        raise unreadable(
            f"cannot read {name_of(source)}: it is mistyped ({error})", error
        ) from error


def short_names(inputs: Sequence[Input]) -> dict[Input, str]:
    """File names, with as many folders as tell them apart: every FragPipe run has a `psm.tsv`."""
    parts = {item: Path(os.path.abspath(item.path)).parts for item in inputs if item.path}  # noqa: PTH100
    names: dict[Input, str] = {}
    for depth in range(1, max(map(len, parts.values()), default=0) + 1):
        tails = Counter(whole[-depth:] for whole in set(parts.values()))
        for item, whole in parts.items():
            if item not in names and tails[whole[-depth:]] == 1:
                sheet = f" ({item.sheet_title})" * bool(item.sheet_title)
                names[item] = Path(*whole[-depth:]).as_posix() + sheet
    return {item: names.get(item, "table") for item in inputs}
