from typing import Any

import click

from lmphos.cli.options import choice, labels_arguments, model_options
from lmphos.cli.printing import print_rows


@click.command()
@labels_arguments
@click.option(
    "-o", "--output", metavar="PATH", help="Also write the table: .parquet, .tsv or .csv."
)
@click.option(
    "--split",
    type=choice(["train", "validation", "test", "all"]),
    help="[default: test; all, if LABELS has no split and is new to the model]",
)
@click.option("--plots", metavar="IMAGE", help="ROC, precision-recall and calibration curves.")
@click.option("--resamples", type=click.IntRange(min=0), default=300, help="For the 95% intervals.")
@click.option("--seed", type=click.IntRange(min=0), default=0)
@model_options
def evaluate(**arguments: Any) -> None:
    """Measure a model's accuracy on proteins with known sites."""
    from lmphos.workflow.evaluate import evaluate

    print_rows([_shown(row) for row in evaluate(**arguments).to_pylist()])


def _shown(row: dict[str, Any]) -> dict[str, object]:
    shown = {name: value for name, value in row.items() if not name.endswith(("_low", "_high"))}
    for name, value in shown.items():
        if isinstance(value, float):
            low, high = row.get(f"{name}_low"), row.get(f"{name}_high")
            shown[name] = f"{value:.3f}" + ("" if low is None else f" ({low:.3f}-{high:.3f})")
    return shown
