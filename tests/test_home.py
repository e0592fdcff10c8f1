import shutil
from pathlib import Path

import pytest

import lmphos
from lmphos.home import with_home


@pytest.fixture
def home(tmp_path, monkeypatch, examples):
    shutil.copytree(examples, tmp_path / "home")
    (tmp_path / "here").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "here")
    yield tmp_path / "home"
    assert not list(Path().iterdir())


def test_in_python(home):
    lmphos.predict("~/proteins.fasta", output="~/x.parquet", cache="~/cache")
    lmphos.run(
        [Path("~/made_up_search.mzTab")],
        fasta="~/proteins.fasta",
        predictions="~/x.parquet",
        outdir="~/study",
    )
    assert all((home / name).exists() for name in ("x.parquet", "cache", "study/report.html"))


def test_where_the_shell_leaves_it(home, cli):
    assert cli("read", "~/made_up_search.mzTab", "--output=~/psms.parquet").status == 0
    assert (home / "psms.parquet").exists()


@pytest.mark.parametrize("value", ["~x.parquet", "a/~/b", "~$book.xlsx", ["a", "b"], None])
def test_other_values_stay(value):
    assert with_home(value) is value
