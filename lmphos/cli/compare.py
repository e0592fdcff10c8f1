from typing import Any

import click

from lmphos.cli.options import Decorator, Verb, design_option, output_option, together


def contrast_options(required: bool) -> Decorator:
    return together(
        click.option(
            "--contrast",
            nargs=2,
            multiple=True,
            required=required,
            metavar="TREATED CONTROL",
            help="Two conditions of the design. Repeat it for several contrasts.",
        ),
        click.option(
            "--proteome",
            metavar="TABLE",
            help="The proteins' own levels, to give each change net of its protein's too.",
        ),
        click.option(
            "--proteome-design",
            metavar="TABLE",
            help="The design of that table, if its columns are not named after the samples.",
        ),
    )


@click.command(cls=Verb)
@click.argument("quantities")
@design_option(required=True)
@output_option("The changes: .parquet, .tsv or .csv.")
@contrast_options(required=True)
@click.option("--gct", metavar="PATH", help="Write each contrast's t-statistics for PTM-SEA.")
def compare(**arguments: Any) -> None:
    """Test which sites differ between conditions.

    QUANTITIES is the output of `quantify`.
    """
    from lmphos.workflow.compare import compare

    compare(**arguments)
