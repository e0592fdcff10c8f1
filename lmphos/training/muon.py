"""The Muon optimizer (Jordan 2024), in the precision of the run.

torch's own always computes in bf16. A CPU without it then spends most of a training step there.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.95
# Five rounds of x -> ax + bx³ + cx⁵ take every singular value near 1.
_ROUNDS = 5
_A, _B, _C = 3.4445, -4.775, 2.0315
_ADAMW_STEP_SIZE = 0.2  # the root mean square of its usual step, so that one rate suits both


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(matrices, {"lr": 0.0})
        self._weight_decay, self._dtype = weight_decay, dtype

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in group["params"]:
            if matrix.grad is None:
                continue
            mean = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
            mean.lerp_(matrix.grad, 1 - _MOMENTUM)
            direction = _orthogonalized(matrix.grad.lerp(mean, _MOMENTUM).to(self._dtype))
            size = group["lr"] * _ADAMW_STEP_SIZE * max(matrix.shape) ** 0.5
            matrix.mul_(1 - group["lr"] * self._weight_decay).sub_(direction, alpha=size)


def _orthogonalized(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:  # the products below are then of the shorter side
        return _orthogonalized(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_ROUNDS):
        square = matrix @ matrix.T
        matrix = matrix.addmm(square.addmm(square, square, beta=_B, alpha=_C), matrix, beta=_A)
    return matrix
