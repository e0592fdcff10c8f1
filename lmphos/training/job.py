"""What a trainer is given. Each has `fit(job) -> (settings, weights)`; `train` does the rest."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from lmphos.prediction.models.card import Model
from lmphos.training.labels import LabelledProtein

if TYPE_CHECKING:
    from lmphos.prediction.models.backbones import Backbone
    from lmphos.prediction.models.scorer import Runtime


@dataclass(frozen=True)
class Job:
    """No validation or test protein is in here."""

    training: list[LabelledProtein]
    runtime: "Runtime"
    folder: Path  # for checkpoints; a job with other data or options gets another
    organism: str = "human"
    seed: int = 0
    epochs: int | None = None  # None for the trainer's own choice
    members: int | None = None
    others: dict[str, list[LabelledProtein]] = field(default_factory=dict)  # by organism
    backbone: "Backbone | None" = None
    embed_others: int | None = None  # at most this many proteins of each of `others`
    start: Model | None = None  # to fine-tune
    teacher: Model | None = None
    unlabelled: list[str] = field(default_factory=list)  # sequences for the teacher to label

    @property
    def by_organism(self) -> dict[str, list[LabelledProtein]]:
        return {self.organism: self.training, **self.others}
