"""The device, precision and threads for a run, from the options and the machine."""

import math
import os
from pathlib import Path

import torch

from lmphos.choices import DEVICES, PRECISIONS
from lmphos.errors import InputError, ModelError
from lmphos.prediction.models.scorer import Runtime

_SCHEDULER_VARIABLES = (
    "OMP_NUM_THREADS",
    "SLURM_CPUS_PER_TASK",
    "NSLOTS",
    "NCPUS",
    "LSB_DJOB_NUMPROC",
)
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def choose_runtime(
    device: str = "auto", precision: str = "auto", threads: int | None = None
) -> Runtime:
    if device not in DEVICES:
        raise InputError(f"device must be one of {', '.join(DEVICES)}, not {device!r}")
    if precision not in PRECISIONS:
        raise InputError(f"precision must be one of {', '.join(PRECISIONS)}, not {precision!r}")
    if threads is not None and threads < 1:
        raise InputError(f"threads must be at least 1, not {threads}")
    on_gpu = device != "cpu" and torch.cuda.is_available()
    if device == "cuda" and not on_gpu:
        raise ModelError("--device cuda was asked for, but torch finds no CUDA GPU here")
    if precision == "auto":
        native = torch.cuda.get_device_capability()[0] >= 8 if on_gpu else cpu_has_bf16()
        precision = "bf16" if native else "fp32"
    return Runtime(torch.device("cuda" if on_gpu else "cpu"), precision, threads or given_cores())


def cpu_has_bf16() -> bool:
    """Real instructions only: torch also emulates bf16, far more slowly than it runs fp32."""
    return torch.cpu._is_avx512_bf16_supported()


def given_cores() -> int:
    """The least of the process's affinity, its container's quota and its scheduler's grant."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()]
    limits += [int(v) for name in _SCHEDULER_VARIABLES if (v := os.getenv(name, "")).isdecimal()]
    if os.access(_CPU_QUOTA, os.R_OK):
        quota, period = _CPU_QUOTA.read_text().split()
        if quota != "max":
            limits.append(math.ceil(int(quota) / int(period)))
    return min(filter(None, limits), default=1)
