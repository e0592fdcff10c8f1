from typing import Any

import click

from lmphos.choices import DEFAULT_MODEL, ORGANISMS
from lmphos.cli.options import choice, hardware_options, labels_arguments, output_option


def _pairs(_: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter(f"write it as {option.metavar}")
    return dict(value.split("=", 1) for value in values)


def _numbers(_: click.Context, option: click.Parameter, text: str | None) -> list[int]:
    return [click.INT(part, option) for part in text.split(",")] if text else []


@click.command()
@labels_arguments
@output_option("The model's folder. Run the same command again to resume.")
@click.option("--model", metavar="NAME|DIR", default=DEFAULT_MODEL, help="What to train.")
@click.option("--organism", type=choice(ORGANISMS), help="[default: from the proteins' names]")
@click.option(
    "--fine-tune/--from-scratch",
    default=None,
    help="[default: fine-tune a model folder, or on the sites from `merge`]",
)
@click.option(
    "--also",
    multiple=True,
    metavar="ORGANISM=LABELS",
    callback=_pairs,
    help="Learn another organism in the same network.",
)
@click.option("--seed", type=click.IntRange(min=0), default=0)
@click.option("--epochs", type=int, help="[default: as for the shipped model]")
@click.option("--members", type=int, help="How many networks to average.")
@click.option(
    "--backbone",
    metavar="NAME|DIR",
    help="esm2-8m, -35m, -150m or -650m, prott5, a hub name or a folder.",
)
@click.option("--layers", metavar="N,N", callback=_numbers, help="The backbone's layers to read.")
@click.option(
    "--embed-others",
    type=click.IntRange(min=0),
    metavar="N",
    help="Embed only N training proteins of each --also.",
)
@click.option("--teacher", metavar="NAME|DIR", help="Learn from this model's probabilities too.")
@click.option("--unlabelled", metavar="FASTA", help="More proteins for the teacher to label.")
@click.option(
    "--about",
    multiple=True,
    metavar="KEY=TEXT",
    callback=_pairs,
    help="A line for the card, such as the data's terms.",
)
@hardware_options
@click.option("--cache", metavar="DIR", help="Keep embeddings here, for later runs to reuse.")
def train(**arguments: Any) -> None:
    """Train a model on proteins with known sites.

    LABELS is a table with protein, sequence and sites; a UniProt export with modified residues;
    or, with --fasta, a list of sites or the sites.parquet from `merge`.
    """
    from lmphos.workflow.train import train

    train(**arguments)
