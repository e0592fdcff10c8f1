"""The `models` verbs: what there is, and fetching what does not ship."""

import logging
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from lmphos.errors import InputError, OutputError
from lmphos.files.atomic import atomic
from lmphos.files.stored import PathLike
from lmphos.home import expanding_home
from lmphos.prediction.models.card import CARD_FILE, Card, Model, Weights
from lmphos.prediction.models.catalog import NAMES, find_model, folder_of
from lmphos.prediction.models.hub import (
    BACKBONE_FOLDER,
    cached_backbone,
    check_backbone,
    copy_backbone,
    locate_backbone,
)

log = logging.getLogger(__name__)


def list_models() -> pa.Table:
    """Each named model, its organisms, and whether it can run here without a network."""
    rows = []
    for name, description in NAMES.items():
        organisms, status = "human", f"needs `lmphos models download {name}`"
        if name == "gao2009":
            organisms, status = "your labels'", "needs `lmphos train`"
        elif (folder_of(name) / CARD_FILE).exists():
            model = find_model(name)
            organisms = ", ".join(model.card.calibration)
            status = "ready" if _has_backbone(model) else status
        rows.append({"name": name, "organisms": organisms, "status": status, "what": description})
    return pa.Table.from_pylist(rows)


@expanding_home
def download_model(
    name: str,
    output: PathLike | None = None,
    *,
    source: PathLike | None = None,
    backbone: PathLike | None = None,
) -> Path:
    """Fetch what a model needs, and return its folder.

    With `output`, that is a folder with everything in it, for machines without a network. `source`
    is a folder with LMPhosSite's two .h5 files, and `backbone` a local copy of the backbone.
    """
    is_published = name.lower() == "lmphossite"
    if source is not None and not is_published:
        raise InputError("--from applies to lmphossite alone")
    if backbone is not None and not (is_published or output):
        raise InputError(f"--backbone needs -o DIR, to keep it with a copy of {name}")
    if output is not None and Path(output).exists() and any(Path(output).iterdir()):
        raise OutputError(f"{output} is not empty; remove it, or choose another folder")
    card, weights = _published(source, backbone) if is_published else _stored(name)

    located = None
    if wanted := card.settings.get("backbone"):
        place = str(Path(backbone).resolve()) if backbone else wanted["name"]
        check_backbone(located := locate_backbone(place, wanted["revision"]))
    elif backbone is not None:
        raise InputError(f"{name} has no backbone")
    if output is None:
        folder = (
            Model.save(folder_of("lmphossite"), card, weights).folder
            if is_published
            else find_model(name).folder
        )
    else:
        with atomic(folder := Path(output)) as partial:
            Model.save(partial, card, weights)
            if located:
                copy_backbone(located, partial / BACKBONE_FOLDER)
    log.info("%s is ready: pass --model %s", card.name, output or name)
    return folder


def _stored(name: str) -> tuple[Card, Weights]:
    model = find_model(name)
    return model.card, model.weights()


def _published(source: PathLike | None, backbone: PathLike | None) -> tuple[Card, Weights]:
    from lmphos.prediction.models.backbones import read_config
    from lmphos.prediction.models.published import PROT_T5, published_model

    chosen = PROT_T5
    if backbone is not None:
        config = read_config(Path(backbone))
        if config["model_type"] != "t5":
            raise InputError(f"lmphossite needs ProtT5, and {backbone} holds ESM-2")
        chosen = replace(PROT_T5, name=str(Path(backbone).resolve()), layers=[config["num_layers"]])
    return published_model(Path(source) if source else None, chosen)


def _has_backbone(model: Model) -> bool:
    wanted = model.card.settings.get("backbone")
    return (
        not wanted
        or Path(wanted["name"]).is_dir()
        or bool(cached_backbone(wanted["name"], wanted["revision"]))
    )
