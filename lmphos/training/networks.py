"""Training of `compact` and `esm2`: from nothing, from a shipped model, or with a teacher.

A network has two outputs for each organism: any known site, and a site with stronger evidence.
The second is a training aid only.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit, logit

from lmphos.errors import InputError
from lmphos.prediction.batching import BatchRunner, torch_settings
from lmphos.prediction.models.backbones import Backbone, Embedder
from lmphos.prediction.models.card import Model, Weights
from lmphos.prediction.models.card_records import (
    Settings,
)
from lmphos.prediction.models.ensemble import Ensemble, EnsembleScorer, load_members, store_members
from lmphos.prediction.models.network import NetworkShape, SiteNetwork
from lmphos.progress import progress
from lmphos.proteins.sites import count_sites
from lmphos.training.embeddings import fill_cache
from lmphos.training.fit import Example, Schedule, fit_network
from lmphos.training.job import Job
from lmphos.training.labels import in_fixed_random_order, labelled_groups

log = logging.getLogger(__name__)

# Longer training learns the training proteins by heart, and loses on validation.
SEQUENCE_SCHEDULE = Schedule(epochs=4, dropout=0.1)
DISTILLATION_SCHEDULE = Schedule(epochs=8, dropout=0.1)
EMBEDDING_SCHEDULE = Schedule(epochs=3, dropout=0.2)
FINE_TUNING_SCHEDULE = Schedule(epochs=3, learning_rate=3e-4, dropout=0.2, masked_share=0.08)
_EMBEDDING_MEMBERS = 3
_TEACHER_SHARE = 0.85  # of a target that has a label too
_LEAST_STEPS = 60  # a small table gets smaller batches, or training would end before it began


def fit(job: Job) -> tuple[Settings, Weights]:
    backbone = _backbone_of(job.start) if job.start else job.backbone
    embedder = (
        Embedder(backbone, job.runtime, job.start.folder if job.start else None)
        if backbone
        else None
    )
    if job.start:
        members, settings = _fine_tuned(job, job.start, embedder)
    else:
        members, settings = _from_nothing(job, embedder)
    settings["members"], weights = store_members(members)
    if backbone:
        settings["backbone"] = backbone.record()
    return settings, weights


def _from_nothing(job: Job, embedder: Embedder | None) -> tuple[list[SiteNetwork], Settings]:
    columns = {organism: column for column, organism in enumerate(job.by_organism)}
    shape = NetworkShape(n_outputs=2 * len(columns))
    examples = _examples(job, columns, shape.n_outputs)
    count = job.members or (_EMBEDDING_MEMBERS if embedder else 1)
    plain = shape, SEQUENCE_SCHEDULE, examples
    plans = [(*plain, seed) for seed in range(count)]
    main_shares = other_shares = [1 / count] * count
    if embedder:
        # The member without embeddings learns from every organism's proteins, and errs elsewhere.
        wide = replace(shape, residue_dilations=(1, 4), embedding_width=embedder.width)
        embedded = _with_embeddings(examples, embedder, _to_embed(job))
        plans[1:] = [(wide, EMBEDDING_SCHEDULE, embedded, seed + 1) for seed in range(count)]
        main_shares, other_shares = [1 / (count + 1)] * (count + 1), [0.5, *[0.5 / count] * count]
    elif job.teacher:
        distilled = _distilled(
            job, job.teacher, _examples(job, columns, shape.n_outputs), shape.n_outputs
        )
        plans = [(shape, DISTILLATION_SCHEDULE, distilled, seed) for seed in range(count)]
        if job.others:
            # They have labels alone, which a student learns by heart in its longer training.
            plans.append((*plain, 0))
            main_shares, other_shares = [*main_shares, 0.0], [*[0.0] * count, 1.0]

    members = []
    for number, (member_shape, schedule, data, seed) in enumerate(plans):
        torch.manual_seed(job.seed + seed)
        members.append(SiteNetwork(member_shape, schedule.dropout))
        if member_shape.embedding_width:
            # An organism that it never sees then gets the shared logit, with no noise added.
            torch.nn.init.zeros_(members[-1].output.weight[1:])
        _train(job, members[-1], data, replace(schedule, seed=job.seed + seed), number, len(plans))
    shares = {job.organism: main_shares} | dict.fromkeys(job.others, other_shares)
    return members, {"shares": shares, "outputs": _outputs(job)}


def _fine_tuned(
    job: Job, start: Model, embedder: Embedder | None
) -> tuple[list[SiteNetwork], Settings]:
    column = start.card.settings["outputs"][job.organism]["ST"]
    shares = load_members(start, job.organism, FINE_TUNING_SCHEDULE.dropout)
    members = list(shares)
    examples = _examples(job, {job.organism: column}, members[0].shape.n_outputs)
    if embedder:
        examples = _with_embeddings(examples, embedder, _to_embed(job))
    targets = np.concatenate([example.targets[:, column] for example in examples])
    sample = examples[:: max(1, len(examples) // 200)]
    for number, member in enumerate(members):
        # One study finds far fewer sites than the databases hold. Meeting that with the bias
        # first keeps the early gradients from tearing down what the network knows.
        logits = _logits({member: 1.0}, [example.sequence for example in sample], embedder, job)
        mean = expit(np.concatenate(list(logits.values()))[:, column]).mean()
        densities = np.clip([np.nanmean(targets), mean], 1e-4, 1 - 1e-4)
        member.output.bias.data[1 + column] -= np.diff(logit(densities)).item()
        schedule = replace(FINE_TUNING_SCHEDULE, seed=job.seed + number)
        _train(job, member, examples, schedule, number, len(members))
    outputs = {job.organism: {"ST": column, "Y": column}}
    return members, {"shares": {job.organism: list(shares.values())}, "outputs": outputs}


def _train(
    job: Job,
    network: SiteNetwork,
    examples: Sequence[Example],
    schedule: Schedule,
    number: int,
    n_members: int,
) -> None:
    epochs = job.epochs or schedule.epochs
    residues = epochs * sum(len(example.sequence) for example in examples)
    batch_residues = min(schedule.batch_residues, max(residues // _LEAST_STEPS, 1))
    schedule = replace(schedule, epochs=epochs, batch_residues=batch_residues)
    checkpoint = job.folder / f"network-{number}.safetensors"
    label = f"Training network {number + 1} of {n_members}"
    log.info("%s: %s%d epochs", label, "resuming its " if checkpoint.exists() else "", epochs)
    with torch_settings(job.runtime.threads, job.runtime), progress(label) as report:
        for done, total in fit_network(network, examples, schedule, job.runtime, checkpoint):
            report(done, total)


def _examples(job: Job, columns: dict[str, int], n_outputs: int) -> list[Example]:
    examples = []
    for organism, proteins in job.by_organism.items():
        for protein in proteins:
            targets = np.full((len(protein.targets), n_outputs), np.nan, np.float32)
            targets[:, columns[organism]] = protein.targets
            if protein.confident is not None:
                targets[:, columns[organism] + n_outputs // 2] = protein.confident
            examples.append(Example(protein.sequence, targets))
    return examples


def _outputs(job: Job) -> dict[str, dict[str, int]]:
    """Which output serves each organism. A residue that it has no labels for borrows another's.

    The last organism that has them lends them, since `--also` lists the more distant ones.
    """
    groups = {organism: labelled_groups(proteins) for organism, proteins in job.by_organism.items()}
    lenders = {group: column for column, known in enumerate(groups.values()) for group in known}
    return {
        organism: {g: column if g in known else lenders.get(g, column) for g in ("ST", "Y")}
        for column, (organism, known) in enumerate(groups.items())
    }


def _backbone_of(model: Model) -> Backbone | None:
    if model.card.architecture != "site-network":
        raise InputError(
            f"{model.card.name} can neither be fine-tuned nor teach; use compact or esm2"
        )
    settings = model.card.settings
    return Backbone(**settings["backbone"]) if "backbone" in settings else None


def _to_embed(job: Job) -> list[str]:
    sequences = [protein.sequence for protein in job.training]
    for proteins in job.others.values():
        sequences += in_fixed_random_order(p.sequence for p in proteins)[: job.embed_others]
    return sequences


def _with_embeddings(
    examples: Sequence[Example], embedder: Embedder, sequences: Sequence[str]
) -> list[Example]:
    fill_cache(embedder, sequences)
    chosen = set(sequences)
    return [
        replace(example, embeddings=partial(embedder, [example.sequence]))
        for example in examples
        if example.sequence in chosen
    ]


def _distilled(
    job: Job, teacher: Model, examples: Sequence[Example], n_outputs: int
) -> list[Example]:
    """Blend the main organism's labels with the teacher's probabilities, which also fill gaps."""
    backbone, settings = _backbone_of(teacher), teacher.card.settings
    if job.organism not in settings["outputs"]:
        raise InputError(f"the teacher, {teacher.card.name}, has no model for {job.organism}")
    embedder = Embedder(backbone, job.runtime, teacher.folder) if backbone else None
    known = {example.sequence for example in examples}
    unlabelled = [
        Example(sequence, np.full((count_sites(sequence), n_outputs), np.nan, np.float32))
        for sequence in dict.fromkeys(job.unlabelled)
        if count_sites(sequence) and sequence not in known
    ]
    students = [*examples[: len(job.training)], *unlabelled]
    logits = _logits(
        load_members(teacher, job.organism),
        [student.sequence for student in students],
        embedder,
        job,
    )
    column = settings["outputs"][job.organism]["ST"]
    ours, theirs = [0], [column]
    if job.training[0].confident is not None:
        ours.append(n_outputs // 2)
        theirs.append(column + settings["members"][0]["n_outputs"] // 2)
    for student in students:
        hard, soft = student.targets[:, ours], expit(logits[student.sequence][:, theirs])
        blend = hard + _TEACHER_SHARE * (soft - hard)
        student.targets[:, ours] = np.where(np.isnan(hard), soft, blend)
    return [*examples, *unlabelled]


def _logits(
    members: Mapping[SiteNetwork, float],
    sequences: Sequence[str],
    embedder: Embedder | None,
    job: Job,
) -> dict[str, NDArray[np.float32]]:
    """Every output, by sequence."""
    ensemble = Ensemble(members, job.runtime)
    if embedder:
        fill_cache(embedder, sequences)

    def compute(batch: Sequence[str]) -> NDArray[np.float32]:
        return ensemble(batch, embedder(batch) if embedder else None)[0].cpu().numpy()

    return dict(BatchRunner(compute, EnsembleScorer.batch_residues, job.runtime)(sequences))
