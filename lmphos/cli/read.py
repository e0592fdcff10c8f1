from typing import Any

import click

from lmphos.cli.options import fasta_files, output_option
from lmphos.cli.result_options import result_options, results_argument, summary_option


@click.command()
@results_argument()
@output_option("The PSMs: .parquet, .tsv or .csv.")
@result_options
@fasta_files("The proteins that were searched, to tell decoys with no usual mark.")
@summary_option
def read(**arguments: Any) -> None:
    """Turn search results, in any mix of formats, into one table of PSMs."""
    from lmphos.workflow.read import read

    read(**arguments)
