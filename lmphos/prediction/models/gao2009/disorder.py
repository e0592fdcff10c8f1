"""Disorder of each residue, from metapredict's V3 network in place of the paper's VSL2B."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from lmphos.errors import ModelError

Disorder = Callable[[str], NDArray[np.float32]]

_TO_STANDARD = str.maketrans("BJOUXZ", "NLKCGQ")  # metapredict refuses the rest


def load_disorder() -> Disorder:
    """A function from a sequence to values in 0..1, which several threads may call at once.

    It runs the network itself, because `metapredict.predict` changes the shared network and torch's
    global settings on each call. One protein at a time leaves a result independent of the others.
    """
    try:
        from metapredict.backend import architectures, encode_sequence, network_parameters
    except ImportError as error:
        raise ModelError(
            "gao2009 needs metapredict: run `pip install '.[disorder]'` in the lmphos folder"
        ) from error
    # torch would keep a kernel, and a copy of the weights, for each of 1,024 protein lengths.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")
    file = network_parameters.metapredict_networks["V3"]["weights"]
    checkpoint = Path(architectures.__file__).parent / "networks" / file
    with torch.random.fork_rng(devices=[]):
        network = architectures.BRNN_MtM_lightning.from_checkpoint(checkpoint).eval()

    @torch.inference_mode()
    def disorder(sequence: str) -> NDArray[np.float32]:
        letters = encode_sequence.one_hot(sequence.translate(_TO_STANDARD)).float()
        return network(letters[None]).flatten().clamp(0, 1).numpy()

    return disorder
