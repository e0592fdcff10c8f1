"""An engine's output folder: the one view of its matches that says most."""

import logging
import re
from collections.abc import Callable
from pathlib import Path

from lmphos.errors import InputError

log = logging.getLogger(__name__)

_DEPTH, _MAX_FILES = 3, 100_000
_PACKED = r"(?:\.(?:gz|bz2|xz|zip))?"
_TABLE = r"\.(?:tsv|txt|csv|tab|xlsx)"
# The format and the file's name, from the best view down: filtered and localized PSMs, then what
# they were made from, then what was made from them. The first line that fits any file decides.
_VIEWS = [
    ("diann", r".*\.parquet"),
    ("diann", rf".*{_TABLE}"),
    ("spectronaut", rf".*(?:{_TABLE}|\.xls|\.parquet)"),
    ("maxquant", r"evidence\.txt"),
    ("maxquant", r"msms\.txt"),
    ("fragpipe", r".*psm\.tsv"),
    ("proteome-discoverer", rf".*psms{_TABLE}|.*\.xlsx"),
    ("mztab", r".*\.mztab"),
    ("qpx", r".*psms?\.parquet"),
    ("sage", r".*\.tsv"),
    ("sage", r".*\.parquet"),
    ("percolator", rf"(?!.*(?:peptides|proteins)).*(?:{_TABLE}|\.pout|\.psms)"),
    ("pin", rf".*(?:{_TABLE}|\.pin)"),
    ("pepxml", r".*\.mod\.pep\.?xml"),
    ("pepxml", r"interact.*\.pep\.?xml"),
    ("mzidentml", r".*\.(?:mzid|mzidentml)"),
    ("pepxml", r".*pep\.?xml"),
    ("generic", rf".*(?:{_TABLE}|\.parquet)"),
    ("proteome-discoverer", rf".*isoforms{_TABLE}"),
    ("proteome-discoverer", rf".*{_TABLE}"),
    ("diann-site-report", r".*\.parquet"),
    ("maxquant-sites", r"phospho.*\.txt"),
    ("msstats", r".*\.csv"),
    ("fragpipe-sites", r"combined_site_\w+_79\.9[67]\d*\.tsv"),
    ("fragpipe-sites", r"abundance_single-site.*\.tsv"),
    ("fragpipe-sites", r"abundance_multi-site.*\.tsv"),
    ("diann-site-matrix", r".*phosphosites_90\.tsv"),
    ("diann-matrix", r".*\.tsv"),
    ("maxquant-peptides", r".*\.txt"),
    ("sites", rf".*(?:{_TABLE}|\.parquet)"),
]
# Libraries, first passes and chromatograms have a report's columns.
_NO_RESULT = re.compile(r"(?i).*(?:first-pass|[-_.]lib(?:rary)?\.|\.xic\.).*|(?:lib(?:rary)?)?\..*")


def best_view(
    folder: Path, format: str | None, format_of: Callable[[Path], str | None]
) -> list[Path]:
    """With `format`, only files of that format are looked at."""
    if (folder / "psms.parquet").is_file():  # OpenMS's `.idparquet`, or what `run` wrote
        return [folder / "psms.parquet"]
    files = _files_in(folder)
    for wanted, pattern in _VIEWS:
        named = [path for path in files if re.fullmatch(f"(?i)(?:{pattern}){_PACKED}", path.name)]
        if format in (None, wanted) and (chosen := [p for p in named if format_of(p) == wanted]):
            shown = ", ".join(path.relative_to(folder).as_posix() for path in chosen[:5])
            more = f" and {len(chosen) - 5:,} more" * (len(chosen) > 5)
            log.warning(
                "%s: reading %s%s (%s), and no other file in it", folder, shown, more, wanted
            )
            return chosen
    raise InputError(
        f"{folder} is a folder with no search results that lmphos knows; name the files"
    )


def rank_of(format: str) -> int:
    """The lower, the more a file of this format says."""
    return next((n for n, (own, _) in enumerate(_VIEWS) if own == format), len(_VIEWS))


def _files_in(folder: Path) -> list[Path]:
    files, level = [], [folder]
    for _ in range(_DEPTH):
        entries = [path for parent in level for path in sorted(parent.iterdir())]
        entries = [path for path in entries if not path.name.startswith(".")]
        files += [
            path for path in entries if path.is_file() and not _NO_RESULT.fullmatch(path.name)
        ]
        level = [path for path in entries if path.is_dir() and path.suffix not in (".d", ".raw")]
        if len(files) + len(level) > _MAX_FILES:
            raise InputError(f"{folder} has over {_MAX_FILES:,} files; name the results in it")
    return files
