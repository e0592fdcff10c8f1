"""The backbone and layers that a new model is trained on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lmphos.errors import InputError
from lmphos.prediction.models.backbones import Backbone, read_config
from lmphos.prediction.models.hub import locate_backbone
from lmphos.prediction.models.published import PROT_T5

# Short name: hub name, and revision where it has been run here.
_KNOWN = {
    "esm2-8m": ("facebook/esm2_t6_8M_UR50D", "c731040fcd8d73dceaa04b0a8e6329b345b0f5df"),
    "esm2-35m": ("facebook/esm2_t12_35M_UR50D", "6fbf070e65b0b7291e7bbcd451118c216cff79d8"),
    "esm2-150m": ("facebook/esm2_t30_150M_UR50D", "a695f6045e2e32885fa60af20c13cb35398ce30c"),
    "esm2-650m": ("facebook/esm2_t33_650M_UR50D", None),
    "prott5": (PROT_T5.name, PROT_T5.revision),
}
# Half of ESM-2's limit: attention's cost for each residue grows with the length.
_ESM_CHUNK, _ESM_OVERLAP = 510, 48
# As shares of the depth. On validation, ESM-2's middle layers add more than its upper ones.
_ESM_LAYERS = (8 / 30, 12 / 30, 16 / 30)


def choose_backbone(name: str, layers: Sequence[int] | None, for_stack: bool) -> Backbone:
    """`name` is a short name, a name on the hub, or a folder. The stack takes the last layer."""
    name, revision = _KNOWN.get(name.lower()) or (name, dict(_KNOWN.values()).get(name))
    is_folder = Path(name).is_dir()
    folder = locate_backbone(name, revision)
    # The hub's cache names each snapshot after its commit, which pins the model from here on.
    name, revision = (str(folder.resolve()), None) if is_folder else (name, folder.name)
    config = read_config(folder)
    is_esm = config["model_type"] == "esm"
    depth = config["num_hidden_layers" if is_esm else "num_layers"]
    if not layers:
        inner = is_esm and not for_stack
        layers = [max(1, round(depth * share)) for share in _ESM_LAYERS] if inner else [depth]
    if not all(1 <= layer <= depth for layer in layers):
        raise InputError(f"{name} has layers 1 to {depth}, not {', '.join(map(str, layers))}")
    if is_esm:
        return Backbone(name, revision, sorted(set(layers)), _ESM_CHUNK, _ESM_OVERLAP, True)
    return replace(
        PROT_T5, name=name, revision=revision, layers=sorted(set(layers)), normalized=not for_stack
    )
