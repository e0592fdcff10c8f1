import re

import numpy as np
import pandas as pd
import pytest

from benchmarks.simulated_study import proforma


@pytest.fixture
def random_study():
    """Proteins that share peptides and repeat them, PSMs in four runs, and a list of sites."""

    def study(seed):
        random = np.random.default_rng(seed)
        peptides = ["".join(random.choice(list("ADGPSSTY"), 8)) + "SK" for _ in range(60)]
        fasta = {f"p{n}": "M" + "".join(random.choice(peptides, 4)) for n in range(30)}
        peptides = [p for p in peptides if any(p in sequence for sequence in fasta.values())]
        rows = []
        for scan, peptide in enumerate(random.choice(peptides, 400)):
            offsets = [found.end() for found in re.finditer("[STY]", peptide)]
            probabilities = random.dirichlet(np.full(len(offsets), random.choice([0.05, 5])))
            written = proforma(peptide, dict(zip(offsets, probabilities, strict=True)))
            run, seconds = f"run{random.integers(4)}", random.integers(100)
            rows.append((written, run, scan, seconds, round(random.random() / 100, 4)))
        columns = ["peptidoform", "run", "spectrum", "retention_time", "q_value"]
        listed = [(name, sequence.index("S") + 1) for name, sequence in fasta.items()][::3]
        return (
            fasta,
            pd.DataFrame(rows, columns=columns),
            pd.DataFrame(listed, columns=["protein", "position"]),
        )

    return study
