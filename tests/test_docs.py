"""The manual's examples on `examples/` run as they are written, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def examples_in(page):
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [
        (kind, code)
        for kind, code in blocks
        if "examples/" in code and "lmphos" in code and "nextflow" not in code
    ]


@pytest.mark.parametrize("page", list(filter(examples_in, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, examples, tmp_path, monkeypatch, cli):
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for kind, code in examples_in(page):
        if kind == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if (words := shlex.split(line, comments=True))[:1] == ["lmphos"]:
                outcome = cli(*words[1:])
                assert outcome.status == 0, outcome.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
