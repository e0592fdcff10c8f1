"""Whole runs on the examples, with the real `lmphos`."""

import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

LMPHOS = Path(sys.executable).parent / "lmphos"
# Dies as a task does that runs out of memory, and leaves half a file.
KILLED_ONCE = f"""
if [[ $* == *"--shard 2/2"* ]] && mkdir "$(dirname "$0")/killed" 2>/dev/null; then
    echo PAR1 >"${{@: -1}}"
    kill -KILL $$
fi
exec "{LMPHOS}" "$@"
"""
OPTIONS = ("-profile", "test", "--precision", "fp32")


@pytest.fixture(scope="module")
def launcher(make_launcher):
    launcher = make_launcher()
    launcher.stand_in("lmphos", KILLED_ONCE)
    return launcher


@pytest.fixture(scope="module")
def first_run(launcher):
    run = launcher.run(*OPTIONS)
    assert run.status == 0, run.output
    return run


def assert_same_as_one_run(launcher, study, results, fasta, *options):
    alone = launcher.folder / f"{study}-alone"
    arguments = ["--fasta", fasta, "--outdir", alone, "--precision", "fp32", *options]
    done = launcher.call(LMPHOS, "run", *results, *arguments)
    assert done.returncode == 0, done.stdout
    for table in ("sites", "candidates"):
        ours, theirs = (
            pd.read_parquet(path).sort_values(["protein", "position"], ignore_index=True)
            for path in (
                launcher.folder / "results" / study / f"{table}.parquet",
                alone / f"{table}.parquet",
            )
        )
        assert len(ours) > 0
        # Rounding may swap two candidates whose scores are all but equal.
        columns = [column for column in theirs if column not in ("rank", "reason")]
        pd.testing.assert_frame_equal(ours[columns], theirs[columns], atol=1e-4, rtol=0)
    ours, theirs = (
        pd.read_csv(folder / "confident_sites.tsv", sep="\t")
        for folder in (launcher.folder / "results" / study, alone)
    )
    pd.testing.assert_frame_equal(ours, theirs)


def test_a_killed_shard_is_tried_again(first_run):
    killed, retried = (task for task in first_run.tasks if "2/2" in task["name"])
    assert (killed["exit"], retried["exit"], retried["attempt"]) == ("137", "0", "2")
    assert int(retried["memory"]) == 2 * int(killed["memory"])


@pytest.mark.usefixtures("first_run")
def test_the_result_is_whole(launcher, examples):
    results = launcher.folder / "results"
    shards = pd.concat(map(pd.read_parquet, (results / "predictions").iterdir()))
    lines = (examples / "proteins.fasta").read_text().splitlines()
    assert len(shards) == sum(line.count(r) for line in lines if line[:1] != ">" for r in "STY")
    assert "made_up_search.mzTab" in (results / "example" / "report.html").read_text()
    assert (
        "LMPHOS_REPORT:\n  lmphos: "
        in (results / "pipeline_info/software_versions.yml").read_text()
    )
    search = examples / "made_up_search.mzTab"
    assert_same_as_one_run(launcher, "example", [search], examples / "proteins.fasta")


def test_resume_recomputes_nothing(launcher, first_run):
    again = launcher.run(*OPTIONS, "-resume")
    assert again.status == 0, again.output
    assert {task["status"] for task in again.tasks} == {"CACHED"}
    assert {task["name"] for task in again.tasks} == {task["name"] for task in first_run.tasks}


@pytest.mark.usefixtures("first_run")
def test_new_studies_reuse_the_predictions_whatever_their_files_are_called(launcher, examples):
    """One has PSMs and a table of sites under one awkward name; the other has the table alone."""
    name = "Phospho (STY)Sites [Jo's; 1 & 2].txt"
    search, table = launcher.folder / "a" / name, launcher.folder / "b b" / name
    for path in (search, table):
        path.parent.mkdir()
    shutil.copy(examples / "made_up_search.mzTab", search)
    sites = pd.read_parquet(launcher.folder / "results" / "example" / "sites.parquet")
    unseen = sites[sites["ms_status"] != "localized"].head(3)
    unseen[["protein", "position"]].to_csv(table, sep="\t", index=False)
    sheet = launcher.folder / "sheet.csv"
    sheet.write_text(f"study,results\nboth,{search}\ntable,{table}\nboth,{table}\n")

    run = launcher.run(*OPTIONS, "-resume", "--input", sheet, "--fdr", 0.05, "--site_fdr", 0.1)
    assert run.status == 0, run.output
    assert [task["status"] for task in run.tasks if "_PREDICT " in task["name"]] == ["CACHED"] * 2
    fasta = examples / "proteins.fasta"
    assert_same_as_one_run(
        launcher, "both", [search, table], fasta, "--fdr", 0.05, "--site-fdr", 0.1
    )
    evidence = pd.read_parquet(launcher.folder / "results" / "both" / "evidence.parquet")
    assert set(evidence["source"]) == {f"a/{name}", f"b b/{name}"}
    assert_same_as_one_run(launcher, "table", [table], fasta, "--fdr", 0.05)


@pytest.mark.usefixtures("first_run")
def test_a_folder_of_results_and_the_options_of_acceptance(launcher, examples):
    """One study has decoys under a mark of its own; the other has scores and no decoys."""
    psms = pd.read_parquet(launcher.folder / "results" / "example" / "psms.parquet")
    targets = pd.DataFrame({"peptidoform": psms["peptidoform"], "protein": "x", "xcorr": 3.0})
    decoy = pd.DataFrame({"peptidoform": ["KT[Phospho]WWK"], "protein": "Jo's_x", "xcorr": 1.0})
    folder, vouched = launcher.folder / "search 1", launcher.folder / "vouched.tsv"
    folder.mkdir()
    pd.concat([targets, decoy]).to_csv(folder / "psms.tsv", sep="\t", index=False)
    targets.to_csv(vouched, sep="\t", index=False)
    sheet = launcher.folder / "sheet.csv"
    sheet.write_text(f"study,results\nfolder,{folder}\nvouched,{vouched}\n")

    options = ("--input", sheet, "--fdr", 0.2, "--decoy_prefix", "Jo's_", "--filtered")
    run = launcher.run(*OPTIONS, "-resume", *options)
    assert run.status == 0, run.output
    psms = pd.read_parquet(launcher.folder / "results" / "folder" / "psms.parquet")
    assert psms["is_decoy"].sum() == 1
    same = (examples / "proteins.fasta", "--fdr", 0.2, "--decoy-prefix", "Jo's_", "--filtered")
    assert_same_as_one_run(launcher, "folder", [folder], *same)
    assert_same_as_one_run(launcher, "vouched", [vouched], *same)


@pytest.mark.usefixtures("first_run")
def test_a_study_goes_from_a_template_to_its_changes(launcher, examples):
    results, sheet = examples / "made_up_intensities.tsv", launcher.folder / "sheet.csv"
    sheet.write_text(f"study,results\negf,{results}\n")
    run = launcher.run(*OPTIONS, "-resume", "--input", sheet)
    assert run.status == 0, run.output
    folder = launcher.folder / "results" / "egf"
    design = pd.read_csv(folder / "design.tsv", sep="\t")
    design["condition"] = ["Jo's $control"] * 3 + ["EGF"] * 3
    design.to_csv(folder / "design.tsv", sep="\t", index=False)

    given = ("--design", folder / "design.tsv", "--contrast")
    contrasts = "EGF vs Jo's $control; Jo's $control vs EGF"
    run = launcher.run(*OPTIONS, "-resume", "--input", sheet, *given, contrasts)
    assert run.status == 0, run.output
    same = (*given, "EGF", "Jo's $control", "--contrast", "Jo's $control", "EGF")
    assert_same_as_one_run(launcher, "egf", [results], examples / "proteins.fasta", *same)
    for table in ("quantities.parquet", "changes.parquet"):
        ours, theirs = (pd.read_parquet(f / table) for f in (folder, launcher.folder / "egf-alone"))
        assert len(ours) > 0
        pd.testing.assert_frame_equal(ours, theirs)

    assert launcher.run(*OPTIONS, "-resume", "--input", sheet).status == 0
    assert "EGF" in (folder / "design.tsv").read_text()


def test_the_nf_test_suite(make_launcher, pipeline):
    if not shutil.which("nf-test"):
        pytest.skip("nf-test is not on the PATH")
    launcher = make_launcher()
    done = launcher.call("nf-test", "test", "--ci", cwd=pipeline, NFT_WORKDIR=launcher.folder)
    assert done.returncode == 0, done.stdout
