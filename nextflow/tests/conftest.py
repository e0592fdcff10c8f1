"""These tests start the real engine: `nextflow` from the PATH, or else tests/engine/nextflow."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

PIPELINE = Path(__file__).parent.parent
MAVEN_ENGINE = PIPELINE / "tests" / "engine" / "nextflow"


class Run(NamedTuple):
    status: int
    output: str
    tasks: list[dict[str, str]]  # rows of the trace


class Launcher:
    """A launch folder, with a `bin` for programs that stand in for those of a cluster."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "bin").mkdir()
        (folder / "bin" / "nextflow").symlink_to(shutil.which("nextflow") or MAVEN_ENGINE)
        search = [folder / "bin", Path(sys.executable).parent, os.environ["PATH"]]
        self.environment = os.environ | {"PATH": os.pathsep.join(map(str, search))}

    def stand_in(self, name, script):
        (self.folder / "bin" / name).write_text(f"#!/usr/bin/env bash\n{script}\n")
        (self.folder / "bin" / name).chmod(0o755)

    def call(self, *command, cwd=None, **variables):
        return subprocess.run(
            list(map(str, command)),
            cwd=cwd or self.folder,
            env=self.environment | {name: str(value) for name, value in variables.items()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )

    def run(self, *arguments, script=PIPELINE):
        trace, settings = self.folder / "trace.tsv", self.folder / "trace.config"
        trace.unlink(missing_ok=True)
        settings.write_text(
            "trace.fields = 'name,status,exit,attempt,memory,workdir'\n"
            "trace.raw = true\n"
            "executor.pollInterval = '200 ms'\n"
        )
        options = ["-ansi-log", "false", "-c", settings, "-with-trace", trace]
        done = self.call("nextflow", "run", script, *options, *arguments)
        lines = trace.read_text().splitlines() if trace.exists() else []
        return Run(done.returncode, done.stdout, list(csv.DictReader(lines, delimiter="\t")))


@pytest.fixture(scope="session")
def pipeline():
    return PIPELINE


@pytest.fixture(scope="session")
def examples():
    return PIPELINE.parent / "examples"


@pytest.fixture(scope="session")
def make_launcher(tmp_path_factory):
    return lambda: Launcher(tmp_path_factory.mktemp("launch"))


@pytest.fixture
def launcher(make_launcher):
    return make_launcher()
