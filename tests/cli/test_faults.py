"""Faults that need a real process."""

import os
import resource
import signal
import subprocess
import sys
import time

import pytest

LMPHOS = [sys.executable, "-m", "lmphos"]


@pytest.fixture
def job(tmp_path, random_proteins):
    """The arguments of a prediction of some seconds, over an earlier output."""
    records = random_proteins(4000, longest=1000).items()
    (tmp_path / "a.fasta").write_text("".join(f">{name}\n{text}\n" for name, text in records))
    (tmp_path / "p.tsv").write_text("earlier")
    return [*LMPHOS, "predict", tmp_path / "a.fasta", "-o", tmp_path / "p.tsv", "--threads", "1"]


def visible_files(folder):
    return sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))


@pytest.mark.parametrize(
    ("sent", "status", "message"),
    [
        (signal.SIGINT, 130, "interrupted"),
        (signal.SIGTERM, 143, "terminated"),
        (signal.SIGKILL, -9, None),
    ],
)
def test_a_signal_during_the_write(job, tmp_path, sent, status, message):
    def listen():  # a test runner in the background ignores Ctrl-C, and so would its children
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(job, stderr=subprocess.PIPE, text=True, preexec_fn=listen) as process:
        while not list(tmp_path.glob(".*.partial")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(sent)
        errors = process.communicate()[1]
    assert process.returncode == status
    assert (tmp_path / "p.tsv").read_text() == "earlier"
    assert visible_files(tmp_path) == ["a.fasta", "p.tsv"]
    if message:
        assert errors.endswith(f"lmphos: error: {message}\n")
        assert "Traceback" not in errors
        assert not list(tmp_path.glob(".*"))


def test_a_full_disk(job, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    done = subprocess.run(
        [*job, "--shard", "1/100"], capture_output=True, text=True, preexec_fn=limit
    )
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith(f"lmphos: error: cannot write {tmp_path}/p.tsv")
    assert (tmp_path / "p.tsv").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


def test_a_closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [*LMPHOS, "models", "list"], stdout=writing, stderr=subprocess.PIPE, text=True
    )
    os.close(writing)
    assert (done.returncode, done.stderr) == (2, "lmphos: error: standard output was closed\n")
