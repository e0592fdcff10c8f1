"""Small files with their right answers, which `cases/cases.toml` explains."""

import tomllib
from pathlib import Path

import pandas as pd
import pytest

CASES = Path(__file__).parent / "cases"
EXPECTED = tomllib.loads((CASES / "cases.toml").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_case(name, cli, tmp_path):
    case, output = EXPECTED[name], tmp_path / "sites.parquet"
    files = [CASES / file for file in case["files"]]
    done = cli("merge", *files, "--fasta", CASES / "proteins.fasta", "-o", output)
    if case.get("refused"):
        assert (done.status, output.exists()) == (2, False)
        assert "another modification" in done.stderr
        return
    assert done.status == 0, done.stderr
    sites = pd.read_parquet(output)
    sites.index = sites.accession + ":" + sites.position.astype(str)
    for site, values in case.get("sites", {}).items():
        assert sites.loc[site, list(values)].to_dict() == values
    for row in sites[sites.index.isin(case.get("not_sites", []))].itertuples():
        assert row.ms_status not in ("localized", "unscored")
        assert not row.n_psms > 0
        assert not row.site_q_value < 0.2
