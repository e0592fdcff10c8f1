"""Parity of CUDA with the CPU. Needs a GPU and no network."""

import numpy as np
import pytest
import torch

import lmphos

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize(
    ("recipe", "backbone"), [("compact", None), ("esm2", "tiny_esm"), ("lmphossite", "tiny_t5")]
)
def test_cuda_agrees_with_the_cpu(
    request, tmp_path, motif_labels, random_proteins, recipe, backbone
):
    model = recipe
    if backbone:
        folder = request.getfixturevalue(backbone)
        model = lmphos.train(motif_labels(), tmp_path, model=recipe, backbone=folder, device="cuda")
    proteins = random_proteins(200, longest=1500)
    expected = lmphos.predict(proteins, model=model, device="cpu", precision="fp32").probability
    exact, fast = (
        lmphos.predict(proteins, model=model, device="cuda", precision=precision).probability
        for precision in ("fp32", "bf16")
    )
    assert np.abs(exact - expected).max() < 1e-4
    assert np.abs(fast - expected).mean() < 0.005
