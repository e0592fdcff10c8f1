"""Faults that need a real process."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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


def fill_the_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (15_000, 15_000))


def test_a_full_disk(job, tmp_path):
    done = subprocess.run(
        [*job, "--shard", "1/100"], capture_output=True, text=True, preexec_fn=fill_the_disk
    )
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith(f"lmphos: error: cannot write {tmp_path}/p.tsv")
    assert (tmp_path / "p.tsv").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


def test_a_full_disk_never_leaves_one_runs_evidence_beside_anothers_sites(tmp_path):
    stored = Path(__file__).parent.parent / "stored" / "1"
    for name in ("evidence.parquet", "sites.tsv"):
        (tmp_path / name).write_text("earlier")
    inputs = "psms.parquet", "--fasta", "proteins.fasta", "--predictions", "predictions.parquet"
    outputs = "--evidence", tmp_path / "evidence.parquet", "-o", tmp_path / "sites.tsv"
    done = subprocess.run(
        [*LMPHOS, "merge", *inputs, *outputs],
        cwd=stored,
        capture_output=True,
        text=True,
        preexec_fn=fill_the_disk,
    )
    assert done.returncode == 2
    assert f"cannot write {tmp_path}/sites.tsv" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"] * 2


def test_a_read_only_folder(examples):
    # Root may write anywhere, so it becomes another user once the code is loaded.
    code = """
import difflib, os, lmphos.cli.main, lmphos.cli.read, lmphos.workflow.read
os.getuid() or os.setuid(65534)
lmphos.cli.main.main()
"""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(examples / "made_up_search.mzTab", Path(folder, "in"))
        Path(folder).chmod(0o555)
        arguments = "read", "in", "-o", "psms.parquet"
        done = subprocess.run(
            [sys.executable, "-c", code, *arguments], cwd=folder, capture_output=True, text=True
        )
        assert visible_files(Path(folder)) == ["in"]
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert "not a folder open to writing" in done.stderr


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.mark.parametrize("arguments", [["models", "list"], ["--help"], ["read", "--help"]])
def test_a_closed_pipe(closed_pipe, arguments):
    done = subprocess.run(
        [*LMPHOS, *arguments], stdout=closed_pipe, stderr=subprocess.PIPE, text=True
    )
    assert (done.returncode, done.stderr) == (2, "lmphos: error: standard output was closed\n")


@pytest.mark.parametrize(("name", "status"), [("made_up_search.mzTab", 0), ("proteins.fasta", 2)])
def test_a_closed_log_changes_no_outcome(closed_pipe, examples, tmp_path, name, status):
    arguments = "read", examples / name, "-o", tmp_path / "psms.parquet"
    assert subprocess.run([*LMPHOS, *arguments], stderr=closed_pipe).returncode == status
    assert (tmp_path / "psms.parquet").exists() == (status == 0)
