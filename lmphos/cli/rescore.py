from typing import Any

import click

from lmphos.cli.options import Verb, fasta_option, model_options, output_option, predictions_option
from lmphos.cli.result_options import result_options, results_argument, summary_option


@click.command(cls=Verb)
@results_argument()
@fasta_option
@output_option("The rescored PSMs: .parquet, .tsv or .csv.")
@predictions_option
@click.option("--pin", metavar="PATH", help="Also write Percolator input, with the added features.")
@click.option("--mztab", metavar="PATH", help="Also write the results as mzTab.")
@click.option("--seed", type=int, default=1, help="For the folds and the decoys' priors.")
@result_options
@summary_option
@model_options
def rescore(**arguments: Any) -> None:
    """Find more phosphopeptides at the same FDR, with the sequence prior.

    RESULTS should hold decoys and rejected matches. Otherwise the engine's ranking is kept, and
    only ties between sites are broken.
    """
    from lmphos.workflow.rescore import rescore

    rescore(**arguments)
