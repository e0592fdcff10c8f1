"""The wheel outside the checkout, and its tables in other tools."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import duckdb
import pandas as pd
import polars
import pyarrow.parquet as pq
import pytest

ROOT = Path(__file__).parent.parent
# The main job, where a socket, a compiler and the optional frameworks are out of reach.
JOB = """
import sys
def forbid(event, _):
    assert event not in ("socket.connect", "socket.getaddrinfo"), event
sys.addaudithook(forbid)
sys.modules.update(dict.fromkeys(["tensorflow", "transformers", "metapredict", "pyteomics"]))
import lmphos.cli.main
assert lmphos.__file__.startswith(sys.path[1]), lmphos.__file__
lmphos.cli.main.command()
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def outdir(wheel, examples, tmp_path_factory):
    site, job = tmp_path_factory.mktemp("site"), tmp_path_factory.mktemp("job")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    shutil.copytree(examples, job, dirs_exist_ok=True)
    arguments = ["run", "made_up_search.mzTab", "--fasta", "proteins.fasta", "--outdir", "out"]
    done = subprocess.run(
        [sys.executable, "-c", JOB, *arguments],
        cwd=job,
        env=os.environ | {"PYTHONPATH": str(site), "PATH": ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return job / "out"


def test_the_wheel_is_small_and_runs_the_main_job(wheel, outdir):
    assert wheel.stat().st_size < 30e6
    assert wheel.name.endswith("-py3-none-any.whl")
    assert "TP53" in (outdir / "report.html").read_text()


@pytest.mark.parametrize("name", ["sites", "psms", "evidence", "candidates"])
def test_tables_open_in_pandas_polars_and_duckdb(outdir, name):
    path = outdir / f"{name}.parquet"
    table = pq.read_table(path)
    # Each tool has a form of its own for a map.
    rows = [tuple(row.values()) for row in table.drop(["features"] * (name == "psms")).to_pylist()]
    assert rows
    assert pd.read_parquet(path).shape == table.shape
    assert polars.read_parquet(path).drop("features", strict=False).rows() == rows
    found = duckdb.read_parquet(str(path))
    kept = [number for number, column in enumerate(found.columns) if column != "features"]
    assert [tuple(row[number] for number in kept) for row in found.fetchall()] == rows
