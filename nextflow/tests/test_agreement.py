"""The pipeline repeats a few of the package's names, which must not drift apart."""

import json
import re

import pytest

from lmphos import __version__, choices
from lmphos.prediction.models.catalog import NAMES


@pytest.fixture(scope="module")
def parameters(pipeline):
    groups = json.loads((pipeline / "nextflow_schema.json").read_text())["$defs"].values()
    return {name: rule for group in groups for name, rule in group["properties"].items()}


def test_images_wheels_and_manifest_name_this_version(pipeline):
    files = [
        *pipeline.glob("modules/*/*/*/main.nf"),
        *pipeline.glob("modules/*/*/*/environment.yml"),
        pipeline / "conf" / "images.config",
        pipeline / "nextflow.config",
    ]
    for path in files:
        named = re.findall(r"(?:lmphos[:-]| version += ')(\d[\d.]*)", path.read_text())
        assert set(named) == {__version__}, path


def test_the_schema_has_the_choices_of_the_command(parameters):
    assert tuple(parameters["organism"]["enum"]) == choices.ORGANISMS
    assert tuple(parameters["precision"]["enum"]) == choices.PRECISIONS
    assert parameters["model"]["default"] == choices.DEFAULT_MODEL


def test_the_schema_has_the_parameters_and_defaults_of_the_configuration(pipeline, parameters):
    block = (pipeline / "nextflow.config").read_text().split("params {")[1].split("}")[0]
    settings = re.findall(r"(\w+) += (.+)", block.replace("'", '"'))
    configured = {name: json.loads(value) or None for name, value in settings}
    assert configured == {name: rule.get("default") for name, rule in parameters.items()}


def test_every_model_that_can_be_downloaded_is_known_by_name(pipeline):
    listed = re.search(r" in \[(.+?)\]", (pipeline / "main.nf").read_text())[1]
    assert set(re.findall(r"'(.+?)'", listed)) == NAMES.keys() - {"gao2009"}
