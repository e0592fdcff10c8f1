"""`lmphos read`, whole process and Parquet written, against pyteomics and `pandas.read_csv`."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import LMPHOS, measure, print_table
from benchmarks.result_files import WRITERS, made_up_psms, write_results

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


def many_files(size: int, folder: Path) -> Iterator[list[object]]:
    psms = list(made_up_psms(size))
    for n_files in (1, 50, 500):
        paths = [folder / f"{number}.tsv" for number in range(n_files)]
        for number, path in enumerate(paths):
            write_results("fragpipe", psms[number::n_files], path)
        cost = measure(*LMPHOS, "read", *paths, "-o", folder / "psms.parquet")
        yield [n_files, f"{size:,}", f"{cost.cpu_seconds:.1f}", round(cost.megabytes)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--psms", type=int, default=1_000_000)
    parser.add_argument("--formats", nargs="+", choices=WRITERS, default=list(WRITERS))
    parser.add_argument("--many-files", action="store_true", help="the PSMs in 1, 50 and 500 files")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.many_files:
            print_table(["files", "PSMs", "CPU s", "MB"], many_files(arguments.psms, Path(folder)))
        else:
            print_table(_HEADER, compare(arguments.formats, arguments.psms, Path(folder)))


if __name__ == "__main__":
    main()
