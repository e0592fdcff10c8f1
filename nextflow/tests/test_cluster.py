"""What the profiles ask of a scheduler and a container engine, both of which are stand-ins."""

import re
from pathlib import Path

import pytest

SBATCH = 'bash "$1" >/dev/null 2>&1; echo "Submitted batch job $$"'
# Skips to the image, and runs what follows it.
CONTAINER_ENGINE = """
while (($#)); do
    case $1 in localhost/lmphos:* | *.sif) shift; exec "$@" ;; esac
    shift
done
"""


def job_scripts(launcher, profiles, *options):
    launcher.stand_in("sbatch", SBATCH)
    for name in ("squeue", "scancel"):
        launcher.stand_in(name, "true")
    for name in ("docker", "apptainer"):
        launcher.stand_in(name, CONTAINER_ENGINE)
    run = launcher.run("-profile", profiles, "-stub-run", *options)
    assert run.status == 0, run.output
    return {
        re.search(r"LMPHOS_([A-Z]+) ", task["name"])[1]: Path(
            task["workdir"], ".command.run"
        ).read_text()
        for task in run.tasks
    }


def having(text, scripts):
    return {step for step, script in scripts.items() if text in script}


def test_only_predict_asks_slurm_for_a_gpu(launcher):
    options = ["--queue", "short", "--gpu_queue", "cards", "--cluster_options=--account=lab"]
    scripts = job_scripts(launcher, "test,slurm,gpu", *options)
    others = {"RESCORE", "QUANTIFY", "MERGE", "PRIORITIZE", "REPORT"}
    assert having("#SBATCH --gres=gpu:1", scripts) == having("--gres", scripts) == {"PREDICT"}
    assert having("#SBATCH -p cards", scripts) == {"PREDICT"}
    assert having("#SBATCH -p short", scripts) == others
    assert having("--account=lab", scripts) == others | {"PREDICT"}
    assert "#SBATCH" not in scripts["DOWNLOADMODEL"]


def test_nothing_asks_for_a_gpu_without_the_profile(launcher):
    scripts = job_scripts(launcher, "test,slurm,docker")
    assert not having("--gres", scripts) | having("--gpus", scripts) | having("-cuda", scripts)
    assert having("localhost/lmphos:0.1.0 ", scripts) == set(scripts)


@pytest.mark.parametrize(
    ("engine", "flag", "image"),
    [("docker", "--gpus all", "localhost/lmphos:0.1.0-cuda"), ("apptainer", "--nv", "cuda.sif")],
)
def test_only_the_container_of_predict_gets_the_device(launcher, engine, flag, image):
    options = []
    if engine == "apptainer":
        for option, name in (("--image", "cpu.sif"), ("--gpu_image", "cuda.sif")):
            (launcher.folder / name).touch()
            options += [option, launcher.folder / name]
    scripts = job_scripts(launcher, f"test,gpu,{engine},slurm", *options)
    assert (
        having(flag, scripts) == having(image, scripts) == having("--gres", scripts) == {"PREDICT"}
    )


def test_predict_takes_its_device_and_threads_from_the_task(launcher):
    launcher.stand_in("lmphos", '[[ $1 == predict ]] && echo "$@" >&2 && exit 2; echo lmphos 0')
    (launcher.folder / "my model").mkdir()
    options = ["--model", "my model", "--predict_cpus", 2, "--shards", 1]
    run = launcher.run("-profile", "test,gpu", *options)
    (task,) = run.tasks  # bad input, which exit status 2 stands for, is not tried again
    assert run.status != 0
    said = Path(task["workdir"], ".command.err").read_text()
    assert "--model model/my model --device cuda --threads 2" in said
