"""The `evaluate` verb."""

import logging
from pathlib import Path
from typing import Unpack

import pyarrow as pa

from lmphos.errors import InputError, OutputError
from lmphos.files.atomic import atomic, together
from lmphos.files.provenance import stamp
from lmphos.files.stored import PathLike, TableSource, paths_among
from lmphos.files.writing import check_outputs, write_table
from lmphos.home import expanding_home
from lmphos.proteins.proteome import FastaSource
from lmphos.training.evaluation import RESAMPLES, metrics_table, score_sites
from lmphos.training.label_files import read_labels
from lmphos.training.labels import SPLITS
from lmphos.training.splits import split_to_evaluate
from lmphos.workflow.model_choice import ModelChoice, ModelOptions

log = logging.getLogger(__name__)

_IMAGE_SUFFIXES = (".png", ".svg", ".pdf")


@expanding_home
def evaluate(
    labels: TableSource,
    output: PathLike | None = None,
    *,
    split: str | None = None,
    fasta: "FastaSource | None" = None,
    plots: PathLike | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
    **options: Unpack[ModelOptions],
) -> pa.Table:
    """A model's metrics for S, T, S/T and Y, with 95% intervals, on proteins with a known site.

    `split` is train, validation, test or all. By default it is test; or all, for labels that have
    no split of their own and that the model was not trained on.
    """
    check_outputs(paths_among(labels, fasta), [output], [plots])
    if plots is not None and Path(plots).suffix.lower() not in _IMAGE_SUFFIXES:
        raise OutputError(f"{plots}: the name of the plots must end in .png, .svg or .pdf")
    if split not in (None, "all", *SPLITS):
        raise InputError(f"a split is one of {', '.join(SPLITS)} or all, not {split!r}")
    known = read_labels(labels, fasta)
    choice = ModelChoice([labelled.protein for labelled in known.proteins], **options)
    split = split or split_to_evaluate(known, choice.model.card)
    if not (proteins := known.split(split)):
        raise InputError(f"{known.origin['name']} has no protein with a site in its {split} split")

    predictor = choice.predictor(keep_embeddings=True)
    log.info("Evaluating on %s proteins (split: %s)", f"{len(proteins):,}", split)
    logits = predictor.logits([protein.sequence for protein in proteins])
    sites = score_sites(proteins, logits, choice.model.card.calibration[choice.organism])
    table = metrics_table(proteins, sites, resamples, seed)
    if not len(table):
        raise InputError(f"{known.origin['name']}: every labelled residue is a site")
    details = {"options": {"split": split, "resamples": resamples, "seed": seed, **options}}
    table = stamp(table, "metrics", predictor.provenance | details | {"inputs": [known.origin]})
    with together():
        if plots is not None:
            from lmphos.training.plots import draw_curves

            title = f"{choice.model.card.name} on {known.origin['name']}, split: {split}"
            with atomic(plots) as partial:
                draw_curves(
                    dict(sites.by_residue()), title, partial, Path(plots).suffix[1:].lower()
                )
        if output is not None:
            write_table(table, output)
    return table
