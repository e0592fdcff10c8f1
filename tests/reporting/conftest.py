"""A small made-up study whose every number is known."""

from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pyarrow as pa
import pytest

from lmphos.files.provenance import stamp
from lmphos.schemas.candidates import CANDIDATE_COLUMNS
from lmphos.schemas.psms import PSMS
from lmphos.schemas.sites import SITES
from lmphos.searches.summaries import FileSummary, Moves, Rescoring, Summary

MARKUP = "</script><script>window.ran=1</script><img/src=x/onerror=window.ran=1>\"'<!--"
PROTEINS = {
    "sp|P1|ONE_HUMAN First kinase OS=Homo sapiens GN=ABC1": "MSKTAYAAAAAAAAAAAAAAAAAAAAAKSPR",
    "sp|P2|TWO_HUMAN Second OS=Homo sapiens GN=ABC": "MSKTAYGG",
    f"{MARKUP} {MARKUP}": "SAAT",
}
ONE, TWO, _ = NAMES = [header.split()[0] for header in PROTEINS]
EVIDENCE = {
    (ONE, 2): {"ms_status": "ambiguous", "site_group": "two:S2", "shared": True, "n_psms": 1},
    (ONE, 4): {"ms_status": "covered"},
    (ONE, 6): {"ms_status": "unscored", "site_group": "one:Y6", "n_psms": 2, "rescued": True},
    (ONE, 29): {
        **{"ms_status": "localized", "site_group": "one:S29", "site_q_value": 0.0012},
        **{"n_psms": 1234, "n_localized_psms": 5, "n_runs": 3},
        **{"ms_probability": 0.98, "posterior": 0.99},
    },
    (TWO, 2): {"ms_status": "localized", "site_group": "two:S2", "shared": True, "n_psms": 1},
    (TWO, 4): {"ms_status": "uncovered"},
    (MARKUP, 4): {"ms_status": "ambiguous", "site_group": "x", "n_moved_psms": 2, "posterior": 0.8},
}


def site_rows():
    blank = dict.fromkeys(("n_psms", "n_localized_psms", "n_runs", "n_moved_psms"), 0)
    for name, gene, sequence in zip(NAMES, ("ABC1", "ABC", None), PROTEINS.values(), strict=True):
        for position, residue in enumerate(sequence, start=1):
            if residue in "STY":
                yield {
                    **{"protein": name, "accession": name, "gene": gene, "position": position},
                    "residue": residue,
                    "window": f"_______{sequence}_______"[position - 1 : position + 14],
                    **{"probability": position / 40, "predicted": position > 20},
                    **(blank | EVIDENCE.get((name, position), {})),
                }


def psm_rows():
    plain = {"n_phosphates": 1, "accepted": True, "peptidoform": "AS[Phospho]TK"}
    moved = plain | {"moved": True, "rescored_peptidoform": f"AST[Phospho]K{MARKUP}"}
    return [
        (moved | {"q_value": 0.001}, 0.001),
        (moved | {"q_value": 0.01}, 0.03),
        (moved | {"q_value": 0.02, "accepted": False}, 0.2),
        (plain | {"q_value": 0.001, "n_phosphates": 0}, 0.001),
        *(
            (plain | {"q_value": 0.001, "accepted": False, **barred}, 0.001)
            for barred in ({"is_decoy": True}, {"is_contaminant": True}, {"set_aside": "rank"})
        ),
    ]


@pytest.fixture(scope="session")
def study():
    file = FileSummary(MARKUP, "abc", "mztab", "q-values", 2007, {"accepted": 3, "above_fdr": 2004})
    moves = Moves(2, {"S": 2, "T": 0, "Y": 0}, {"S": 0, "T": 2, "Y": 0}, {})
    file = replace(file, rescoring=Rescoring(True, "", 1, 2), localization=moves)
    details = {"summary": Summary(0.01, [file]).to_json(), "model": MARKUP}
    sites = pa.Table.from_pylist(list(site_rows()), SITES)
    rows, before = zip(*psm_rows(), strict=True)
    psms = pa.Table.from_pylist(list(rows), PSMS).append_column("q_value_before", [list(before)])
    chosen = [(7, 2, MARKUP), (1, 1, "high prediction")]
    candidates = sites.take([row for row, *_ in chosen]).to_pandas()
    candidates = candidates.join(
        pd.DataFrame(chosen, columns=["row", "rank", "reason"]).assign(score=0.5)
    ).reindex(columns=[*SITES.names, *CANDIDATE_COLUMNS.names])
    return SimpleNamespace(
        markup=MARKUP,
        sites=stamp(sites, "sites", details),
        extras={"fasta": PROTEINS, "psms": stamp(psms, "psms", details), "candidates": candidates},
    )
