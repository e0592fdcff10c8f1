from typing import Any

import click

from lmphos.cli.compare import contrast_options
from lmphos.cli.merge import threshold_options
from lmphos.cli.options import Verb, design_option, fasta_option, model_options, predictions_option
from lmphos.cli.quantify import normalize_option
from lmphos.cli.result_options import result_options, results_argument


@click.command(cls=Verb)
@results_argument(required=False)
@fasta_option
@click.option("--outdir", required=True, metavar="DIR", help="For the tables and report.html.")
@design_option(required=False)
@contrast_options(required=False)
@normalize_option
@predictions_option
@result_options
@threshold_options
@click.option("--seed", type=click.IntRange(min=0), default=1, help="For rescoring.")
@model_options
def run(**arguments: Any) -> None:
    """Do every step: read, rescore, merge, quantify, compare, prioritize and report.

    Without RESULTS, predict and rank the whole FASTA.
    """
    from lmphos.workflow.run import run

    run(**arguments)
