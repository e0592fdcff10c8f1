import pytest

from lmphos.workflow.read import read_results


class Read:
    """One file's results, in the forms that tests compare."""

    def __init__(self, results):
        self.results, self.file = results, results.files[0]
        self.rows = results.psms.to_pylist() or results.site_rows.to_pylist()
        self.outcomes = {key: n for key, n in self.file.outcomes.items() if n}
        assert sum(self.outcomes.values()) == self.file.rows_read

    def __getitem__(self, column):
        return [row[column] for row in self.rows]

    @property
    def probabilities(self):
        return [
            {c["offset"]: c["probability"] for c in cs if c["probability"] is not None}
            for cs in self["candidates"]
        ]

    @property
    def assigned(self):
        return [[c["offset"] for c in cs if c["assigned"]] for cs in self["candidates"]]


@pytest.fixture
def read(tmp_path):
    """Reads a path, a table, or text in which ` | ` stands for a tab."""

    def run(source, **options):
        if isinstance(source, str):
            lines = [line.strip(" ") for line in source.strip().splitlines()]
            cells = [f" {line} ".replace(" |", " \t").split(" \t") for line in lines]
            source = tmp_path / "results"
            source.write_text("".join("\t".join(map(str.strip, row)) + "\n" for row in cells))
        return Read(read_results(source, **options))

    return run
