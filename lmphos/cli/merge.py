from typing import Any

import click

from lmphos.cli.options import (
    Verb,
    fasta_option,
    model_options,
    output_option,
    predictions_option,
    together,
)
from lmphos.cli.result_options import result_options, results_argument, summary_option
from lmphos.sites.thresholds import CONFIDENT, SITE_FDR

localization_option = click.option(
    "--min-localization",
    type=float,
    default=CONFIDENT,
    help="The search engine's probability from which a site is localized.",
)

threshold_options = together(
    localization_option,
    click.option(
        "--site-fdr",
        type=float,
        default=SITE_FDR,
        help="The largest site q-value in the list of confident sites.",
    ),
)


@click.command(cls=Verb)
@results_argument()
@fasta_option
@output_option("The sites: .parquet, .tsv or .csv.")
@predictions_option
@click.option(
    "--confident-sites",
    metavar="PATH",
    help="Write the list to publish: a row for each site group.",
)
@click.option("--evidence", metavar="PATH", help="Write a row for each PSM and candidate site.")
@click.option("--unmapped", metavar="PATH", help="Write the accepted rows that the FASTA lacks.")
@click.option(
    "--annotated",
    metavar="PATH",
    help="Write the site table among RESULTS as it came, with our columns added.",
)
@summary_option
@result_options
@threshold_options
@model_options
def merge(**arguments: Any) -> None:
    """Join search results to predictions, site by site."""
    from lmphos.workflow.merge import merge

    merge(**arguments)
