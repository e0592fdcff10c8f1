from typing import Any

import click

from lmphos.cli.printing import print_rows


@click.group()
def models() -> None:
    """List the models, or download one."""


@models.command("list")
def list_() -> None:
    """Show each model, and whether it is ready to run here."""
    from lmphos.workflow.models import list_models

    print_rows(list_models().to_pylist())


@models.command()
@click.argument("name")
@click.option("-o", "--output", metavar="DIR", help="Write a folder that needs no network.")
@click.option("--from", "source", metavar="DIR", help="Copies of LMPhosSite's two .h5 files.")
@click.option("--backbone", metavar="DIR", help="A copy of the backbone, in place of the hub's.")
def download(**arguments: Any) -> None:
    """Fetch the weights and the backbone of the model NAME."""
    from lmphos.workflow.models import download_model

    download_model(**arguments)
