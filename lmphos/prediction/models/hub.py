"""Where a backbone's files are: beside the model, in a folder, or in the Hugging Face cache."""

import logging
import re
import shutil
from pathlib import Path

from lmphos.errors import ModelError
from lmphos.files.provenance import file_sha256

log = logging.getLogger(__name__)

BACKBONE_FOLDER = "backbone"
_SUMS_FILE = "SHA256SUMS"
_SMALL_FILES = ["config.json", "vocab.txt", "spiece.model"]
# ProtT5 is published as a torch archive only, which `transformers` opens without running code.
_WEIGHT_FILES = ["model.safetensors", "model.safetensors.index.json", "pytorch_model.bin"]


def locate_backbone(name: str, revision: str | None, model_folder: Path | None = None) -> Path:
    """Downloads the backbone if it is nowhere on this machine."""
    if model_folder and (model_folder / BACKBONE_FOLDER).is_dir():
        return model_folder / BACKBONE_FOLDER
    if Path(name).is_dir():
        return Path(name)
    if Path(name).is_absolute():
        raise ModelError(f"the backbone folder {name} is missing")
    if cached := cached_backbone(name, revision):
        return cached
    try:
        return _download(name, revision)
    except Exception as error:  # the hub client passes on the errors of its HTTP library
        model = model_folder.name if model_folder else "NAME"
        raise ModelError(
            f"cannot download {name} ({str(error)[:200] or type(error).__name__}); with no "
            f"network, run `lmphos models download {model} -o DIR` elsewhere and pass `--model DIR`"
        ) from error


def cached_backbone(name: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    for file in _WEIGHT_FILES:
        if isinstance(path := try_to_load_from_cache(name, file, revision=revision), str):
            return Path(path).parent
    return None


def backbone_files(folder: Path) -> list[Path]:
    """Those that running it needs."""
    weights = [folder / file for file in _WEIGHT_FILES if (folder / file).exists()]
    if not weights:
        raise ModelError(f"{folder} holds no weights: it needs a {_WEIGHT_FILES[0]}")
    small = [folder / file for file in _SMALL_FILES if (folder / file).exists()]
    return [*small, weights[0], *folder.glob("model-*.safetensors")]


def copy_backbone(folder: Path, destination: Path) -> None:
    """With each file's SHA-256 beside it, for `check_backbone`."""
    destination.mkdir()
    files = backbone_files(folder)
    for file in files:
        shutil.copyfile(file, destination / file.name)
    sums = "".join(f"{file_sha256(file)}  {file.name}\n" for file in files)
    (destination / _SUMS_FILE).write_text(sums, encoding="utf-8")


def check_backbone(folder: Path) -> None:
    """Changed bytes would still load. The hub's cache names each large file after its SHA-256."""
    sums = folder / _SUMS_FILE
    text = sums.read_text(encoding="utf-8", errors="replace") if sums.exists() else ""
    listed = {name: digest for digest, name in re.findall(r"(\w+)  (.+)", text)}
    for file in backbone_files(folder):
        expected = listed.get(file.name, file.resolve().name)
        if re.fullmatch("[0-9a-f]{64}", expected) and file_sha256(file) != expected:
            raise ModelError(
                f"{file.resolve()} is damaged: remove it, and download the model again"
            )


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download, list_repo_files

    offered = list_repo_files(name, revision=revision)
    weights = next(file for file in _WEIGHT_FILES if file in offered)
    shards = [file for file in offered if file.startswith("model-") and "index" in weights]
    log.info("Downloading %s from Hugging Face", name)
    # The file that `cached_backbone` looks for comes last, so a cut-off download is taken up again.
    for file in [*(file for file in _SMALL_FILES if file in offered), *shards, weights]:
        path = hf_hub_download(name, file, revision=revision)
    return Path(path).parent
