"""nf-core's lint and install, and Nextflow's strict parser, with no network.

NF_CORE names the `nf-core` command where it is not on the PATH.
"""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

ENGINE = "25.04.4"  # the first with which nf-core resolves containers
GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
MODULES = {"predict", "rescore", "merge", "prioritize", "report"}
OTHER_MODULES = {"downloadmodel", "quantify", "compare"}  # than those of the subworkflow
MODULES |= OTHER_MODULES
# nf-core keeps track only of remotes that are URLs, so git is told to read this one from a folder.
REMOTE = "https://git.invalid/lab/lmphos-modules.git"
SUBWORKFLOW = "results_predict_merge_lmphos"


def succeeded(done):
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture
def split(launcher, pipeline):
    """A repository with nextflow/ at its root, made as the docs say, from the files as they are."""
    clone, remote = launcher.folder / "clone", launcher.folder / "lmphos-modules.git"
    ignored = shutil.ignore_patterns(".nextflow*", ".nf-test*", "work", "results", "__pycache__")
    shutil.copytree(pipeline, clone / "nextflow", ignore=ignored)
    # Lint reads nf-core's schemas from the modules repository.
    for schema in (pipeline.parent.parent / "shared" / "data" / "nf-core").glob("*.json"):
        shutil.copy(schema, clone / "nextflow" / "modules")
    # The subworkflows' schema is not at hand, so lint makes only its other checks of them.
    (clone / "nextflow" / "subworkflows" / "yaml-schema.json").write_text("{}")
    for command in (
        ["init", "--initial-branch", "main"],
        ["add", "."],
        ["commit", "--message", "lmphos"],
        ["subtree", "split", "--prefix", "nextflow", "--branch", "modules"],
        ["init", "--bare", "--initial-branch", "master", remote],
        ["push", remote, "modules:master"],
    ):
        succeeded(launcher.call(*GIT, *command, cwd=clone))
    return remote


@pytest.fixture
def nf_core(launcher, split):
    def call(*arguments, cwd):
        return launcher.call(
            *(os.environ.get("NF_CORE", "nf-core"), "--hide-progress", *arguments),
            cwd=cwd,
            COLUMNS=200,
            NFCORE_NO_VERSION_CHECK=1,
            GIT_CONFIG_COUNT=1,
            GIT_CONFIG_KEY_0=f"url.{split}.insteadOf",
            GIT_CONFIG_VALUE_0=REMOTE,
            NF_CORE_MODULES_REMOTE=REMOTE,
            NXF_VER=ENGINE,
            XDG_CONFIG_HOME=launcher.folder / "config",
        )

    return call


@pytest.mark.parametrize(("kind", "n_checks"), [("modules", 250), ("subworkflows", 20)])
def test_lint_has_no_failure(launcher, nf_core, kind, n_checks):
    repository = launcher.folder / "clone" / "nextflow"
    if not (repository / "modules" / "meta-schema.json").exists():
        pytest.skip("nf-core's schemas are not in ../shared/data/nf-core")
    said = succeeded(nf_core(kind, "lint", "--all", cwd=repository))
    print(said)
    assert int(re.search(r"(\d+) Tests Passed", said)[1]) > n_checks
    assert re.search(r" 0 Tests Failed", said)


def test_the_split_installs_into_another_pipeline_and_runs(launcher, nf_core, examples):
    other = launcher.folder / "other"
    (other / "modules").mkdir(parents=True)
    (other / ".nf-core.yml").write_text("repository_type: pipeline\n")
    (other / "nextflow.config").write_text("manifest.name = 'other'\nmanifest.homePage = ''\n")
    (other / "modules.json").write_text('{"name": "other", "homePage": "", "repos": {}}')
    (other / "main.nf").write_text(
        f"include {{ {SUBWORKFLOW.upper()} as STEP }} from './subworkflows/lmphos/{SUBWORKFLOW}'\n"
        "workflow {\n"
        f"    results = channel.of([[id: 'a'], file('{examples / 'made_up_search.mzTab'}')])\n"
        f"    fasta = channel.of([[id: 'p'], file('{examples / 'proteins.fasta'}')])\n"
        "    STEP(results, fasta, channel.of([[:], []]), 2)\n"
        "}\n"
    )
    for kind, name in [
        ("subworkflows", SUBWORKFLOW),
        *(("modules", f"lmphos/{n}") for n in OTHER_MODULES),
    ]:
        succeeded(nf_core(kind, "--git-remote", REMOTE, "install", name, cwd=other))
    installed = json.loads((other / "modules.json").read_text())["repos"][REMOTE]
    assert set(installed["modules"]["lmphos"]) == {f"lmphos/{name}" for name in MODULES}
    run = launcher.run("-stub-run", script=other)
    assert run.status == 0, run.output
    assert len(run.tasks) == 6


def test_the_strict_parser_accepts_every_file(launcher, pipeline):
    engine = pipeline / "tests" / "engine"
    classpath = Path(succeeded(launcher.call(engine / "classpath", ENGINE)).splitlines()[-1])
    parse = ["java", "-classpath", classpath.read_text(), engine / "StrictSyntax.java"]
    patterns = ("main.nf", "nextflow.config", "conf/*", "modules/**/*.nf", "subworkflows/**/*.nf")
    (launcher.folder / "old.nf").write_text("workflow { for (i in 1..2) { println i } }")
    files = [path for pattern in patterns for path in pipeline.glob(pattern)]
    faults = launcher.call(*parse, *files, "old.nf").stdout.splitlines()
    assert {Path(fault.split(":")[0]).name for fault in faults} == {"old.nf"}, faults
