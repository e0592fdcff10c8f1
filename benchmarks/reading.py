"""`lmphos read`, whole process and Parquet written, against pyteomics and `pandas.read_csv`."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click

from benchmarks.made_up_psms import made_up_psms
from benchmarks.measure import LMPHOS, measure, print_table
from benchmarks.result_files import PSM_TABLES, write_results

_PYTEOMICS = "import sys, pyteomics.mztab as m; m.MzTab(sys.argv[1]).spectrum_match_table"
# Percolator's rows are ragged, which pandas reads only with `usecols`.
_PANDAS = """
import sys, pandas
width = open(sys.argv[1]).readline().count("\\t") + 1
pandas.read_csv(sys.argv[1], sep="\\t", usecols=range(width))
"""
_HEADER = ["format", "file MB", "baseline", "its s", "its MB", "s", "MB", "time", "memory"]


def compare(formats: list[str], size: int, folder: Path) -> Iterator[list[object]]:
    psms = list(made_up_psms(size))
    for format in formats:
        path = folder / "results.txt"
        write_results(format, psms, path)
        name, code = ("pyteomics", _PYTEOMICS) if format == "mztab" else ("pandas", _PANDAS)
        theirs = measure(sys.executable, "-c", code, path)
        ours = measure(*LMPHOS, "read", path, "-o", folder / "psms.parquet")
        yield [
            *(format, round(path.stat().st_size / 1e6), name),
            *(f"{theirs.seconds:.1f}", round(theirs.megabytes)),
            *(f"{ours.seconds:.1f}", round(ours.megabytes)),
            f"{ours.seconds / theirs.seconds:.2f}",
            f"{ours.megabytes / theirs.megabytes:.2f}",
        ]


@click.command(help=__doc__)
@click.option("--psms", default=1_000_000)
@click.argument("formats", nargs=-1, type=click.Choice(list(PSM_TABLES)))
def main(psms: int, formats: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_table(_HEADER, compare(list(formats or PSM_TABLES), psms, Path(folder)))


if __name__ == "__main__":
    main()
