"""The report of a real study: the cost of writing it, its size, and the wait in a browser.

python -m benchmarks.report [OUTDIR]   # OUTDIR: from `lmphos run` on that study, to spare the run
"""

import statistics
import sys
import tempfile
from pathlib import Path

from plotly.offline import get_plotlyjs

from benchmarks.browser import chromium, open_report
from benchmarks.measure import DATA, HUMAN_FASTA, LMPHOS, measure, print_table

STUDY = DATA / "ms" / "fragpipe" / "cptac_bi_p1.psm.tsv.xz"
ONE_BARE_CHART = """<meta charset="utf-8"><body><div id="chart"></div><script>{}</script><script>
Plotly.newPlot("chart", [{{y: [1, 2]}}])
  .then(() => document.body.dataset.readyAfter = Math.round(performance.now()))</script>"""


def seconds_until_usable(page: Path) -> float:
    """The median of three fresh browsers, so that nothing is cached."""
    waits = []
    for _ in range(3):
        with chromium() as driver:
            waits.append(open_report(driver, page))
    return statistics.median(waits)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        tables = Path(sys.argv[1] if sys.argv[1:] else scratch)
        if not sys.argv[1:]:
            measure(*LMPHOS, "run", STUDY, "--fasta", HUMAN_FASTA, "--outdir", tables)
        page, bare = Path(scratch, "again.html"), Path(scratch, "bare.html")
        cost = measure(
            *(*LMPHOS, "report", tables / "sites.parquet", "-o", page, "--fasta", HUMAN_FASTA),
            *("--psms", tables / "psms.parquet", "--candidates", tables / "candidates.parquet"),
        )
        bare.write_text(ONE_BARE_CHART.format(get_plotlyjs()), "utf-8")
        print_table(
            ["page", "MB", "usable after, s", "CPU s to write, whole process"],
            [
                [name, f"{path.stat().st_size / 1e6:.1f}", f"{seconds_until_usable(path):.2f}", cpu]
                for name, path, cpu in (
                    ("report", page, f"{cost.cpu_seconds:.1f}"),
                    ("plotly.js with one chart of two points", bare, ""),
                )
            ],
        )


if __name__ == "__main__":
    main()
