from typing import Any

import click

from lmphos.cli.options import model_options, output_option


@click.command()
@click.argument("fasta", nargs=-1, required=True)
@output_option("The predictions: .parquet, .tsv or .csv.")
@click.option("--shard", metavar="I/N", help="Predict the I-th of N parts of about equal residues.")
@model_options
def predict(**arguments: Any) -> None:
    """Give each S, T and Y a probability of being phosphorylated.

    FASTA is one file or several. Each may be compressed, and '-' is standard input.
    """
    from lmphos.workflow.predict import stream_predictions

    stream_predictions(**arguments)
