"""The parts of a model's card that are stored as they stand. A key is there where it applies."""

from collections.abc import Sequence
from typing import TypedDict


class BackboneRecord(TypedDict):
    """The fields of a `Backbone`."""

    name: str
    revision: str | None
    layers: Sequence[int]
    chunk: int
    overlap: int
    normalized: bool


class ShapeRecord(TypedDict):
    """The fields of a `NetworkShape`."""

    n_outputs: int
    residue_width: int
    residue_dilations: tuple[int, ...]
    site_width: int
    site_dilations: tuple[int, ...]
    embedding_width: int


class ClassifierRecord(TypedDict):
    """The SVM that serves a residue, and the line from its decision value to log odds."""

    classifier: str
    slope: float
    intercept: float


class Settings(TypedDict, total=False):
    """What an architecture needs, beside the weights, to rebuild a model."""

    backbone: BackboneRecord
    score_column: str  # a further column of the predictions, with the model's own score
    # site-network
    members: list[ShapeRecord]
    shares: dict[str, list[float]]  # by organism: each member's weight in the mean
    outputs: dict[str, dict[str, int]]  # by organism, then "ST" and "Y"
    # lmphossite
    embedding_width: int
    # gao2009
    residues: dict[str, ClassifierRecord]


class LabelsOrigin(TypedDict, total=False):
    name: str
    sha256: str
    labels_sha256: str  # of the labels as they were read


class Training(TypedDict, total=False):
    """Everything but the labels and the backbone that the weights depend on."""

    lmphos: str
    recipe: str
    seed: int
    precision: str
    epochs: int
    members: int
    embed_others: int
    start_sha256: str
    teacher_sha256: str
    unlabelled: dict[str, str]


class About(TypedDict, total=False):
    """Where a model comes from. `train --about` may add keys of the user's own."""

    source: str
    terms: str
    data: dict[str, LabelsOrigin]  # by organism
    training: Training
    metrics: dict[str, dict[str, dict[str, dict[str, float]]]]  # by organism, split and residues
    limits: list[str] | str
    against_start: dict[str, str | bool | float]
