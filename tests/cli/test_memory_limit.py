"""Under `ulimit -v`, running out of memory is one line and status 137, with nothing left behind."""

import os
import resource
import subprocess
import sys

import pytest

import lmphos

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")

# A job that takes all the address space that it can, and then does as a compiled library might.
AT_THE_LIMIT = """
import mmap, os, sys, threading
from lmphos.cli import main
from lmphos.cli import memory_limit

def job(log):
    held = []
    try:
        while True:
            held.append(mmap.mmap(-1, 2**24))
    except OSError:
        held.pop()
    {}
    sys.exit(0)

memory_limit._PATIENCE_SECONDS = 0.2
memory_limit.watch(job, main._fail)
"""


def limited(megabytes, folder, *arguments):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        env={**os.environ, "TMPDIR": str(folder)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2),
        capture_output=True,
        text=True,
        timeout=120,
    )


def assert_out_of_memory(done, megabytes, folder):
    assert done.returncode == 137, done.stderr
    said = f"lmphos: error: out of memory, under the limit of {megabytes:,} MB from ulimit"
    assert done.stderr.splitlines()[-1] == said
    assert "Traceback" not in done.stderr
    assert list(folder.iterdir()) == []


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, examples, motif_labels):
    folder = tmp_path_factory.mktemp("inputs")
    search, fasta = examples / "made_up_search.mzTab", examples / "proteins.fasta"
    lmphos.run([search], fasta=fasta, outdir=folder)
    lmphos.predict(fasta, folder / "predictions.parquet")
    motif_labels().to_parquet(folder / "labels.parquet")
    tables = {name: folder / f"{name}.parquet" for name in ("predictions", "sites", "labels")}
    return {"search": search, "fasta": fasta, **tables}


@pytest.mark.parametrize(
    ("command", "megabytes"),
    [
        ("read {search} -o out.parquet", 200),
        ("merge {search} --fasta {fasta} --predictions {predictions} -o out.parquet", 100),
        ("merge {search} --fasta {fasta} --predictions {predictions} -o out.parquet", 400),
        ("rescore {search} --fasta {fasta} --predictions {predictions} -o out.parquet", 400),
        ("prioritize {sites} --fasta {fasta} -o out.parquet", 300),
        ("report {sites} -o out.html", 300),
        ("predict {fasta} -o out.parquet", 1000),
        ("run {search} --fasta {fasta} --outdir out", 1000),
        ("train {labels} -o out", 1000),
        ("evaluate {labels}", 1000),
    ],
    ids=lambda value: str(value).split()[0],
)
def test_each_verb(tmp_path, inputs, command, megabytes):
    arguments = [word.format(**inputs) for word in command.split()]
    done = limited(megabytes, tmp_path, "-m", "lmphos", *arguments)
    assert_out_of_memory(done, megabytes, tmp_path)


def test_a_limit_that_is_not_reached_changes_nothing(tmp_path, inputs):
    done = limited(200_000, tmp_path, "-m", "lmphos", "read", inputs["search"], "-o", "out.parquet")
    assert done.returncode == 0, done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["out.parquet"]


def test_a_small_merge_needs_little_address_space(tmp_path, inputs, monkeypatch):
    for name in ("POLARS_MAX_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.setenv(name, "2")
    files = inputs["search"], "--fasta", inputs["fasta"], "--predictions", inputs["predictions"]
    done = limited(1400, tmp_path, "-m", "lmphos", "merge", *files, "-o", "out.parquet")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("ending", ["os.abort()", "threading.Event().wait()"])
def test_a_library_that_crashes_or_hangs(tmp_path, ending):
    done = limited(300, tmp_path, "-c", AT_THE_LIMIT.format(ending))
    assert_out_of_memory(done, 300, tmp_path)


def test_a_job_that_computes_at_the_limit_is_left_to_finish(tmp_path):
    done = limited(300, tmp_path, "-c", AT_THE_LIMIT.format("sum(range(50_000_000))"))
    assert done.returncode == 0, done.stderr
