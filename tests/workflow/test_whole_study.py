"""`run` with and without a design."""

import pandas as pd
import pyarrow.parquet as pq
import pytest

import lmphos
from benchmarks.simulated_quantities import Scenario, simulate
from benchmarks.simulated_study import made_up_predictions
from lmphos.schemas.quantities import CHANGES, QUANTITIES


@pytest.fixture
def study(tmp_path, monkeypatch):
    psms, proteins, design, _ = simulate(Scenario(missing=0.2, fractions=2), n_sites=100)
    monkeypatch.chdir(tmp_path)
    psms.to_csv("psms.csv", index=False)
    design.to_csv("design.csv", index=False)
    (tmp_path / "p.fasta").write_text("".join(f">{n}\n{s}\n" for n, s in proteins.items()))
    pq.write_table(made_up_predictions(proteins), "p.parquet")
    return ["psms.csv", "--fasta", "p.fasta", "--predictions", "p.parquet", "--outdir", "out"]


CONTRAST = ["--design", "design.csv", "--contrast", "treated", "control"]


def test_run_equals_its_steps(study, cli):
    assert cli("run", *study, *CONTRAST).status == 0
    assert (
        cli("quantify", "out/psms.parquet", *study[1:3], *CONTRAST[:2], "-o", "q.parquet").status
        == 0
    )
    assert cli("compare", "q.parquet", *CONTRAST, "-o", "c.parquet").status == 0
    for own, step, schema in (("quantities", "q", QUANTITIES), ("changes", "c", CHANGES)):
        assert pq.read_schema(f"out/{own}.parquet").equals(schema)
        pd.testing.assert_frame_equal(
            pd.read_parquet(f"out/{own}.parquet"), pd.read_parquet(f"{step}.parquet")
        )
    in_memory = lmphos.quantify("psms.csv", "p.fasta", design="design.csv")
    pd.testing.assert_frame_equal(in_memory, pd.read_parquet("q.parquet"))
    assert len(lmphos.compare("out/quantities.parquet", "design.csv", ("treated", "control"))) > 80


def test_without_a_design_it_writes_one_and_never_overwrites_it(study, cli, tmp_path):
    done = cli("run", *study)
    assert "Left out compare: fill in out/design.tsv" in done.stderr
    assert pd.read_parquet("out/quantities.parquet")["sample"].nunique() == 16
    design = pd.read_csv("out/design.tsv", sep="\t")
    assert list(design) == ["run", "sample", "condition", "block"]
    design["sample"] = design.run.str[:4]
    design["condition"] = ["control"] * 8 + ["treated"] * 8
    design.to_csv("out/design.tsv", sep="\t", index=False)
    filled = (tmp_path / "out/design.tsv").read_text()

    assert cli("run", *study, *CONTRAST[2:], "--design", "out/design.tsv").status == 0
    changes = pd.read_parquet("out/changes.parquet")
    assert cli("run", *study).status == 0
    assert (tmp_path / "out/design.tsv").read_text() == filled
    assert pd.read_parquet("out/changes.parquet").empty
    later = lmphos.compare("out/quantities.parquet", "out/design.tsv", ("treated", "control"))
    pd.testing.assert_frame_equal(later, changes)


@pytest.mark.parametrize("intensity", [None, "high"])
def test_without_intensities_it_says_what_it_left_out(study, cli, intensity):
    pd.read_csv("psms.csv").assign(intensity=intensity).to_csv("psms.csv", index=False)
    done = cli("run", *study)
    assert (done.status, pd.read_parquet("out/quantities.parquet").empty) == (0, True)
    assert "Left out quantify, since" in done.stderr
    assert cli("run", *study, *CONTRAST).status == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (CONTRAST[2:], "--contrast needs --design"),
        ([*CONTRAST[:-1], "mock"], "no sample has the condition 'mock'"),
        ([*CONTRAST[:2], "--proteome", "x.tsv"], "--proteome needs --contrast"),
        ([*CONTRAST, "--proteome", "x.tsv"], "cannot read x.tsv"),
    ],
)
def test_a_slip_is_refused_before_any_work(study, cli, tmp_path, arguments, message):
    done = cli("run", *study, *arguments)
    assert (done.status, done.stderr.count("\n")) == (2, 1)
    assert message in done.stderr
    assert not (tmp_path / "out").exists()
