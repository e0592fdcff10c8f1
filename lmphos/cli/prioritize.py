from typing import Any

import click

from lmphos.cli.options import ManyValues, Verb, fasta_option, output_option


@click.command(cls=Verb)
@click.argument("sites")
@fasta_option
@output_option("The candidates: .parquet, .tsv or .csv.")
@click.option(
    "--proteins",
    cls=ManyValues,
    multiple=True,
    metavar="NAME|FILE...",
    help="Only these names, accessions or genes, or those listed in a text file.",
)
@click.option(
    "--ms-status",
    cls=ManyValues,
    multiple=True,
    metavar="STATUS...",
    help="Only these: localized, ambiguous, unscored, covered, uncovered.  "
    "[default: all but localized]",
)
@click.option("--top", type=click.IntRange(min=1), help="Keep this many.  [default: all]")
def prioritize(proteins: tuple[str, ...], **arguments: Any) -> None:
    """Rank the sites worth a follow-up, each with a reason and a peptide to target.

    SITES is the Parquet output of `merge`, or of `predict`.
    """
    from lmphos.workflow.prioritize import stream_candidates

    stream_candidates(proteins=proteins or None, **arguments)
