from contextlib import nullcontext
from typing import Any

import click

from lmphos.cli.merge import localization_option
from lmphos.cli.options import Verb, design_option, fasta_option, output_option, together
from lmphos.cli.result_options import result_options, results_argument

_HAND_OFFS = {
    "matrix": "a table with a column for each sample",
    "perseus": "that table with Perseus's column types and groups",
    "phosr": "that table with PhosR's row names",
    "gct": "that table as GCT, for PTM-SEA",
    "anndata": "that table as AnnData (.h5ad)",
    "msstats_ptm": "the features, as MSstatsPTM's input",
    "design_template": "a design to fill in",
}

normalize_option = click.option(
    "--normalize/--no-normalize", default=True, help="Even out the samples' loading."
)


@click.command(cls=Verb)
@results_argument()
@fasta_option
@output_option("The quantities: .parquet, .tsv or .csv.")
@design_option(required=False)
@together(
    *(
        click.option(f"--{name.replace('_', '-')}", metavar="PATH", help=f"Write {words}.")
        for name, words in _HAND_OFFS.items()
    )
)
@normalize_option
@localization_option
@click.option(
    "--optional", is_flag=True, help="If nothing can be quantified, write nothing and succeed."
)
@result_options
def quantify(
    results: tuple[str, ...],
    fasta: list[str],
    output: str,
    design: str | None,
    normalize: bool,
    min_localization: float,
    optional: bool,
    **options: Any,
) -> None:
    """Sum intensities for each site group and sample, and normalize them."""
    from lmphos.workflow.quantify import HandOffs, passing_over_faults, write_quantities

    hand_offs = HandOffs(**{name: options.pop(name) for name in _HAND_OFFS})
    with passing_over_faults() if optional else nullcontext():
        write_quantities(
            results,
            fasta,
            output,
            design,
            hand_offs,
            normalize,
            min_localization,
            options,
            not optional,
        )
