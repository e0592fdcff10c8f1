import pytest
import torch

from lmphos.training.muon import Muon


@pytest.mark.parametrize("shape", [(8, 24), (24, 8), (16, 16)])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_it_takes_the_steps_of_torchs_own(shape, dtype):
    start, *gradients = torch.randn(4, *shape, generator=torch.Generator().manual_seed(0))
    ours, theirs = (torch.nn.Parameter(start.clone()) for _ in range(2))
    optimizers = {
        ours: Muon([ours], 0.1, dtype),
        theirs: torch.optim.Muon([theirs], weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
    }
    for matrix, optimizer in optimizers.items():
        optimizer.param_groups[0]["lr"] = 0.01
        for gradient in gradients:
            matrix.grad = gradient.clone()
            optimizer.step()
    # bf16 keeps 8 bits, and five rounds magnify its rounding.
    assert (ours - theirs).norm() < 0.05 * (theirs - start).norm()
