"""The `report` verb."""

from pathlib import Path

from lmphos.proteins.proteome import FastaSource
from lmphos.tables.stored import PathLike, TableSource


def report_outputs(output: PathLike) -> list[Path]:
    """The page, and the two files of MultiQC custom content that are written beside it."""
    page = Path(output)
    return [page, *(page.parent / f"{page.stem}_{part}_mqc.json" for part in ("sites", "summary"))]


def report(
    sites: TableSource,
    output: PathLike,
    *,
    fasta: "FastaSource | None" = None,
    psms: "TableSource | None" = None,
    candidates: "TableSource | None" = None,
    name: str | None = None,
) -> Path:
    """Write one HTML page that works offline, and MultiQC custom content beside it."""
    raise NotImplementedError
