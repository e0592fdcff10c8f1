from typing import Any

import click

from lmphos.cli.options import fasta_files, output_option


@click.command()
@click.argument("sites")
@output_option("The page. MultiQC content is written beside it, as <stem>_*_mqc.json.")
@fasta_files("Adds whole sequences and descriptions.")
@click.option("--psms", metavar="PARQUET", help="Output of `rescore` or `read`.")
@click.option("--candidates", metavar="PARQUET", help="Output of `prioritize`.")
@click.option(
    "--name", help="The study's name, on the page and in MultiQC.  [default: from the input files]"
)
def report(**arguments: Any) -> None:
    """Write one HTML page that works offline.

    SITES is the Parquet output of `merge`, or of `predict`.
    """
    from lmphos.workflow.report import report

    report(**arguments)
