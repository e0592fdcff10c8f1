"""A workbook's sheets as text tables, so that they are read exactly as their text would be."""

import csv
from collections.abc import Iterator
from pathlib import Path

from lmphos.files.opening import faults_of_reading


def is_workbook(name: str) -> bool:
    """Not `.xls`, which Spectronaut puts on text."""
    return name.lower().endswith((".xlsx", ".xlsm", ".xlsb", ".ods"))


def save_sheets(path: Path, name: str, folder: Path) -> Iterator[tuple[str, Path]]:
    """The title of each sheet that holds anything, and the file in `folder` that it went to."""
    from python_calamine import CalamineWorkbook

    with faults_of_reading(name), CalamineWorkbook.from_path(str(path)) as workbook:
        for number, title in enumerate(workbook.sheet_names):
            sheet = workbook.get_sheet_by_index(number, load_merged_cells=False)
            if sheet.height:
                saved = folder / f"{number}.tsv"
                with saved.open("w", encoding="utf-8", newline="") as file:
                    writer = csv.writer(file, delimiter="\t", lineterminator="\n")
                    writer.writerows(map(_as_shown, row) for row in sheet.iter_rows())
                yield title, saved


def _as_shown(cell: object) -> object:
    """A workbook holds scan 12 as 12.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell
