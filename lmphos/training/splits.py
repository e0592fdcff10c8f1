"""Which proteins a model may learn from, and on which it may be judged."""

import logging
from collections.abc import Mapping

from lmphos.errors import InputError
from lmphos.prediction.models.card import Card
from lmphos.training.labels import LabelledProtein, Labels

log = logging.getLogger(__name__)


def held_out_sequences(by_organism: Mapping[str, Labels]) -> frozenset[str]:
    """What is held out for one organism is learnt for none, with or without labels."""
    return frozenset().union(*(labels.held_out for labels in by_organism.values()))


def training_proteins(labels: Labels, held_out: frozenset[str]) -> list[LabelledProtein]:
    name, n_validation = labels.origin["name"], len(labels.split("validation"))
    proteins = [protein for protein in labels.split("train") if protein.sequence not in held_out]
    if not (proteins and n_validation):
        raise InputError(
            f"{name}: training needs proteins with sites in both the train and the validation "
            f"split, unrelated to each other; it has {len(proteins)} and {n_validation}"
        )
    if repeated := len(labels.split("train")) - len(proteins):
        log.warning("%s: training proteins that are also held out, left out: %d", name, repeated)
    return proteins


def split_to_evaluate(labels: Labels, card: Card) -> str:
    """All, for labels that have no split of their own and that the model was not trained on."""
    trained_on = {origin["labels_sha256"] for origin in card.about.get("data", {}).values()}
    return "test" if labels.has_own_split or labels.origin["labels_sha256"] in trained_on else "all"
