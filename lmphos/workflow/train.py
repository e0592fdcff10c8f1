"""The `train` verb."""

import hashlib
import importlib
import json
import logging
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, cast

from lmphos.choices import DEFAULT_MODEL, ORGANISMS
from lmphos.errors import InputError, OutputError
from lmphos.files.stored import PathLike, TableSource, paths_among
from lmphos.files.writing import check_outputs
from lmphos.home import expanding_home
from lmphos.prediction.models.card import CARD_FILE, WEIGHTS_FILE, Card, Model
from lmphos.prediction.models.card_records import (
    About,
    LabelsOrigin,
    Training,
)
from lmphos.prediction.models.catalog import NAMES, find_model, organism_for
from lmphos.prediction.models.hub import BACKBONE_FOLDER
from lmphos.proteins.organism import choose_organism
from lmphos.proteins.proteome import FastaSource, load_proteome
from lmphos.training.job import Job
from lmphos.training.label_files import read_labels
from lmphos.training.labels import Labels
from lmphos.training.recipes import OWN_OPTIONS, RECIPES, TRAINERS
from lmphos.training.splits import held_out_sequences, training_proteins
from lmphos.version import __version__

log = logging.getLogger(__name__)

_WORK_FOLDER = ".training"


@expanding_home
def train(
    labels: TableSource,
    output: PathLike,
    *,
    model: PathLike = DEFAULT_MODEL,
    fasta: "FastaSource | None" = None,
    organism: str | None = None,
    fine_tune: bool | None = None,
    also: Mapping[str, TableSource] | None = None,
    seed: int = 0,
    epochs: int | None = None,
    members: int | None = None,
    backbone: PathLike | None = None,
    layers: Sequence[int] | None = None,
    embed_others: int | None = None,
    teacher: PathLike | None = None,
    unlabelled: "FastaSource | None" = None,
    about: Mapping[str, str] | None = None,
    device: str = "auto",
    precision: str = "auto",
    threads: int | None = None,
    cache: PathLike | None = None,
) -> Path:
    """Train, calibrate and write a model folder. The same call resumes a run that was stopped.

    A `sites.parquet` from `merge`, or a folder as `model`, is fine-tuned by default. The other
    arguments are the options of `lmphos train`.
    """
    from lmphos.prediction.devices import choose_runtime
    from lmphos.training.backbone_choice import choose_backbone
    from lmphos.training.finishing import finish

    folder = Path(output)
    _check_folder(folder, paths_among(labels, fasta, model, teacher))
    runtime = choose_runtime(device, precision, threads)
    main = read_labels(labels, fasta)
    recipe = str(model).lower()
    if fine_tune is None:
        fine_tune = recipe not in NAMES or (main.is_merged_sites and recipe in ("compact", "esm2"))
    start = find_model(model) if fine_tune else None
    if not start and recipe not in NAMES:
        raise InputError(f"to train from nothing, --model must be one of {', '.join(NAMES)}")
    given = {
        "epochs": epochs,
        "members": members,
        "also": also or None,
        "backbone": backbone,
        "layers": layers or None,
        "embed_others": embed_others,
        "teacher": teacher,
        "unlabelled": unlabelled,
    }
    _check_options("fine-tuning" if start else recipe, given)

    organism = _organism(organism, main, start)
    by_organism = _with_others(organism, main, also or {})
    architecture, default_backbone = (start.card.architecture, None) if start else RECIPES[recipe]
    held_out = held_out_sequences(by_organism)
    training = {name: training_proteins(known, held_out) for name, known in by_organism.items()}
    extra = load_proteome(unlabelled) if unlabelled is not None else None
    job = Job(
        training.pop(organism),
        replace(runtime, embedding_cache=Path(cache or folder / _WORK_FOLDER / "embeddings")),
        folder / _WORK_FOLDER,
        organism=organism,
        seed=seed,
        epochs=epochs,
        members=members,
        others=training,
        backbone=(
            choose_backbone(str(backbone or default_backbone), layers, architecture == "lmphossite")
            if default_backbone
            else None
        ),
        embed_others=embed_others,
        start=start,
        teacher=find_model(teacher) if teacher else None,
        unlabelled=[p.sequence for p in extra.proteins if p.sequence not in held_out]
        if extra
        else [],
    )
    record: About = {
        "data": {name: cast(LabelsOrigin, known.origin) for name, known in by_organism.items()},
        "training": _record(job, "fine-tuning" if start else recipe, extra and extra.origin),
    }
    identity = hashlib.sha256(json.dumps([record, job.backbone and asdict(job.backbone)]).encode())
    job = replace(job, folder=job.folder / identity.hexdigest()[:16])
    job.folder.mkdir(parents=True, exist_ok=True)

    log.info("Training on %s %s proteins", f"{len(job.training):,}", organism)
    settings, weights = importlib.import_module(TRAINERS[architecture]).fit(job)
    notes: About = {}
    if start and "terms" in start.card.about:
        notes["terms"] = start.card.about["terms"]
    notes |= cast(About, about or {}) | record
    card = Card(folder.resolve().name, architecture, settings, {}, notes)
    Model.save(folder, finish(card, weights, by_organism, job), weights)
    shutil.rmtree(folder / _WORK_FOLDER)
    log.info("Wrote %s", folder)
    return folder


def _check_folder(folder: Path, inputs: Sequence[Path]) -> None:
    models = [path for path in inputs if str(path) not in NAMES]
    check_outputs(models, others=[folder / CARD_FILE, folder / WEIGHTS_FILE])
    if (folder / BACKBONE_FOLDER).exists():
        raise OutputError(f"{folder} holds another model's backbone; choose another folder")


def _check_options(recipe: str, given: Mapping[str, Any]) -> None:
    used = {name for name, value in given.items() if value is not None}
    if useless := used - OWN_OPTIONS[recipe]:
        raise InputError(f"--{min(useless).replace('_', '-')} does not apply to {recipe}")
    if "unlabelled" in used and "teacher" not in used:
        raise InputError("--unlabelled needs a --teacher to label it")
    for name in used & {"epochs", "members"}:
        if given[name] < 1:
            raise InputError(f"--{name} must be at least 1")


def _organism(asked: str | None, labels: Labels, start: Model | None) -> str:
    proteins = [labelled.protein for labelled in labels.proteins]
    if start:
        return organism_for(start, asked, proteins)[0]
    return asked or choose_organism(proteins)[0]


def _with_others(organism: str, main: Labels, also: Mapping[str, TableSource]) -> dict[str, Labels]:
    if unknown := {organism, *also} - set(ORGANISMS):
        raise InputError(f"an organism is one of {', '.join(ORGANISMS)}, not {min(unknown)!r}")
    if organism in also:
        raise InputError(f"the main labels are for {organism} already")
    return {organism: main} | {name: read_labels(source) for name, source in also.items()}


def _record(job: Job, recipe: str, unlabelled: object) -> Training:
    record = {
        "lmphos": __version__,
        "recipe": recipe,
        "seed": job.seed,
        "precision": job.runtime.precision,
        "epochs": job.epochs,
        "members": job.members,
        "embed_others": job.embed_others,
        "start_sha256": job.start and job.start.card.weights_sha256,
        "teacher_sha256": job.teacher and job.teacher.card.weights_sha256,
        "unlabelled": unlabelled,
    }
    return cast(Training, {key: value for key, value in record.items() if value is not None})
