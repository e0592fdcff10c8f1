"""Options that several verbs share."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from lmphos.choices import DEFAULT_MODEL, DEVICES, ORGANISMS, PRECISIONS

Decorator = Callable[[Any], Any]


def together(*options: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def choice(values: Sequence[str]) -> click.Choice[str]:
    return click.Choice(values, case_sensitive=False)


class ManyValues(click.Option):
    """An option that `Verb` lets take several values at once, as a shell's `*.parquet` gives."""


class Verb(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        flags = {flag for p in self.params if isinstance(p, ManyValues) for flag in p.opts}
        spread: list[str] = []
        open_flag = None
        for argument in args:
            if argument.startswith("-"):
                open_flag = argument if argument in flags else None
            elif open_flag and spread[-1] != open_flag:
                spread.append(open_flag)
            spread.append(argument)
        return super().parse_args(ctx, spread)


def output_option(what: str) -> Decorator:
    return click.option("-o", "--output", required=True, metavar="PATH", help=what)


def fasta_files(help: str, required: bool = False) -> Decorator:
    return click.option(
        "--fasta",
        required=required,
        multiple=True,
        callback=lambda _context, _option, paths: list(paths) or None,
        metavar="FASTA",
        help=f"{help} Repeat it for several files.",
    )


def design_option(required: bool) -> Decorator:
    return click.option(
        "--design",
        required=required,
        metavar="TABLE",
        help="Each run's condition, and any sample, channel and block; or SDRF, FragPipe's "
        "manifest or MSstats' annotation.",
    )


fasta_option = fasta_files("The proteins that were searched.", required=True)

predictions_option = click.option(
    "--predictions",
    cls=ManyValues,
    multiple=True,
    metavar="PARQUET...",
    help="Output of `predict`, whole or in shards. Without it, what is needed is predicted.",
)

hardware_options = together(
    click.option("--device", type=choice(DEVICES), default="auto"),
    click.option(
        "--precision",
        type=choice(PRECISIONS),
        default="auto",
        help="auto is bf16 where the processor computes in it, and otherwise fp32.",
    ),
    click.option(
        "--threads", type=click.IntRange(min=1), help="[default: the cores given to this job]"
    ),
)

model_options = together(
    click.option(
        "--model",
        metavar="NAME|DIR",
        help=f"A name from `models list`, or a model folder.  [default: {DEFAULT_MODEL}]",
    ),
    click.option("--organism", type=choice(ORGANISMS), help="[default: from the FASTA's headers]"),
    hardware_options,
    click.option(
        "--cache",
        metavar="DIR",
        help="Keep predictions here, for later runs and jobs side by side to reuse.",
    ),
)

labels_arguments = together(
    click.argument("labels"),
    fasta_files("The sequences, where LABELS lists only sites."),
)
