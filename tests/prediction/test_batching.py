import numpy as np
import pytest
import torch

from lmphos import ModelError
from lmphos.prediction import devices
from lmphos.prediction.batching import BatchRunner
from lmphos.prediction.devices import choose_runtime
from lmphos.prediction.models.scorer import Runtime
from lmphos.proteins.sites import SiteLayout

CPU = Runtime(torch.device("cpu"), "fp32", 2)


def positions_within(memory, failures):
    def compute(batch):
        if sum(map(len, batch)) > memory:
            failures.append(batch)
            raise torch.OutOfMemoryError
        return SiteLayout.of(batch).positions

    return compute


def test_running_out_of_memory_halves_the_batch_and_goes_on(random_proteins):
    sequences, failures = list(random_proteins(300).values()), []
    threads = torch.get_num_threads()
    found = dict(BatchRunner(positions_within(1000, failures), 4000, CPU)(sequences))
    assert all(np.array_equal(found[s], SiteLayout.of([s]).positions) for s in sequences)
    assert 0 < len(failures) < 8, "later batches start small"
    assert torch.get_num_threads() == threads


def test_a_protein_that_does_not_fit_alone():
    with pytest.raises(ModelError, match="one protein of 50 residues"):
        dict(BatchRunner(positions_within(10, []), 4000, CPU)(["S" * 50, "T"]))


@pytest.mark.parametrize(("native", "precision"), [(True, "bf16"), (False, "fp32")])
def test_precision_follows_the_processor(monkeypatch, native, precision):
    monkeypatch.setattr(devices, "cpu_has_bf16", lambda: native)
    assert devices.choose_runtime("cpu").precision == precision


def test_threads_follow_the_scheduler_and_the_container(monkeypatch, tmp_path):
    for name in devices._SCHEDULER_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(devices, "_CPU_QUOTA", tmp_path / "cpu.max")
    assert devices.given_cores() == 64
    (tmp_path / "cpu.max").write_text("750000 100000\n")
    assert devices.given_cores() == 8
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "3")
    assert devices.choose_runtime("cpu").threads == 3
    assert devices.choose_runtime("cpu", threads=5).threads == 5


def test_running_out_of_main_memory_is_a_memory_error():
    run = BatchRunner(
        lambda batch: torch.empty(2**60, dtype=torch.uint8), 100, choose_runtime("cpu")
    )
    with pytest.raises(MemoryError):
        list(run(["MKS"]))
