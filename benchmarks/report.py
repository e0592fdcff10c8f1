"""The report of a real study: the cost of writing it, its size, and the wait in a browser."""

import statistics
import tempfile
from pathlib import Path

import click
from plotly.offline import get_plotlyjs

from benchmarks.browser import chromium, open_report
from benchmarks.measure import HUMAN_FASTA, LMPHOS, MS, ROOT, measure, print_table

STUDY = MS / "fragpipe" / "cptac_bi_p1.psm.tsv.xz"
ONE_BARE_CHART = """<meta charset="utf-8"><body><div id="chart"></div><script>{}</script><script>
Plotly.newPlot("chart", [{{y: [1, 2]}}])
  .then(() => document.body.dataset.readyAfter = Math.round(performance.now()))</script>"""


def loading(page: Path) -> list[str]:
    """Megabytes, the wait, and the main thread's CPU time: medians of three fresh browsers."""
    waits, work = [], []
    for _ in range(3):
        with chromium() as driver:
            driver.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
            waits.append(open_report(driver, page))
            metrics = driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
            work += [metric["value"] for metric in metrics if metric["name"] == "TaskDuration"]
    figures = page.stat().st_size / 1e6, statistics.median(waits), statistics.median(work)
    return [f"{figure:.1f}" for figure in figures]


def take_picture(folder: Path) -> None:
    results, fasta = (
        ROOT / "examples" / name for name in ("made_up_search.mzTab", "proteins.fasta")
    )
    measure(*LMPHOS, "run", results, "--fasta", fasta, "--outdir", folder)
    with chromium() as driver:
        open_report(driver, folder / "report.html")
        driver.save_screenshot(ROOT / "docs" / "report.png")


@click.command(help=__doc__)
@click.option("--picture", is_flag=True, help="Only take the manual's picture of the examples.")
def main(picture: bool) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        tables = Path(scratch)
        if picture:
            take_picture(tables)
            return
        measure(*LMPHOS, "run", STUDY, "--fasta", HUMAN_FASTA, "--outdir", tables)
        page, bare = Path(scratch, "again.html"), Path(scratch, "bare.html")
        cost = measure(
            *(*LMPHOS, "report", tables / "sites.parquet", "-o", page, "--fasta", HUMAN_FASTA),
            *("--psms", tables / "psms.parquet", "--candidates", tables / "candidates.parquet"),
        )
        bare.write_text(ONE_BARE_CHART.format(get_plotlyjs()), "utf-8")
        print_table(
            ["page", "MB", "usable after, s", "CPU s to load", "CPU s to write, whole process"],
            [
                ["the report", *loading(page), f"{cost.cpu_seconds:.1f}"],
                ["plotly.js with one chart of two points", *loading(bare), ""],
            ],
        )


if __name__ == "__main__":
    main()
