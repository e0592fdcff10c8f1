"""Options of the verbs that take search results."""

import click

from lmphos.cli.options import Decorator, choice, together

# As in `readers.formats`, which is too slow to import for `--help`.
FORMATS = (
    *("mztab", "mzidentml", "pepxml", "qpx", "generic", "sage", "spectronaut"),
    *("diann-site-report", "diann-site-matrix", "diann-matrix", "diann"),
    *("maxquant-sites", "maxquant-peptides", "maxquant", "fragpipe", "fragpipe-sites", "msstats"),
    *("proteome-discoverer", "percolator", "pin", "sites"),
)


def results_argument(required: bool = True) -> Decorator:
    return click.argument("results", nargs=-1, required=required)


result_options = together(
    click.option(
        "--format",
        type=choice(FORMATS),
        metavar="NAME",
        help=f"One of {', '.join(FORMATS)}.  [default: by each file's content]",
    ),
    click.option(
        "--fdr",
        type=click.FloatRange(0, 1, min_open=True),
        help="The largest q-value to accept.  [default: 0.01, or a psms.parquet's own]",
    ),
    click.option(
        "--decoy-prefix",
        metavar="TEXT",
        help="What the names of decoy proteins start with, where that is no usual mark.",
    ),
    click.option(
        "--filtered",
        is_flag=True,
        help="Vouch that files with scores, and neither q-values nor decoys, hold accepted "
        "matches only.",
    ),
)

summary_option = click.option(
    "--summary", metavar="JSON", help="Write here what became of each file's rows."
)
