"""Fixtures that tests of several packages share."""

import logging
import signal
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


class Outcome(NamedTuple):
    status: int
    stdout: str
    stderr: str


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command in this process, which spares each test the import of torch."""
    from lmphos.cli.main import main

    def run(*arguments):
        log, on_terminate = logging.getLogger("lmphos"), signal.getsignal(signal.SIGTERM)
        monkeypatch.setattr(sys, "argv", ["lmphos", *map(str, arguments)])
        capsys.readouterr()
        try:
            with pytest.raises(SystemExit) as stop:
                main()
        finally:
            log.handlers.clear()
            log.setLevel(logging.NOTSET)
            signal.signal(signal.SIGTERM, on_terminate)
        return Outcome(stop.value.code, *capsys.readouterr())

    return run
