"""Made-up studies with known true and false sites, as generic result tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from lmphos.columns.text import text_column
from lmphos.proteins.sites import SiteLayout
from lmphos.schemas.predictions import PREDICTIONS, WINDOW_FLANK

LENGTH = 12  # of each peptide
OFFSETS = (3, 6, 9)  # of its three serines


@dataclass(frozen=True)
class Scenario:
    false_peptides: int = 20  # that wrong matches draw from, for each true one
    overconfident: float = 0.0  # the share of spectra that point firmly at a wrong site
    isomers: float = 0.15  # the share of true peptides with a second true site, in 30% of spectra
    minor_isomers: float = 0.0  # the share of the others with one in 2 to 10% of their spectra
    q_values: str = "decoys"  # "decoys", or "none" for a table filtered at 1% with no scores


def made_up_predictions(proteins: dict[str, str], probabilities=None) -> pa.Table:
    layout = SiteLayout.of(list(proteins.values()), WINDOW_FLANK)
    names = pa.array(list(proteins)).take(layout.owners)
    values = np.broadcast_to(0.2 if probabilities is None else probabilities, len(names))
    residues, windows = map(text_column, (layout.residues[:, None], layout.windows(WINDOW_FLANK)))
    columns = [names, names, pa.nulls(len(names)), layout.positions, residues, windows]
    return pa.table([*columns, values.copy(), values > 0.5], PREDICTIONS)


def simulate(n_runs: int, scenario: Scenario, n_true: int = 1500, seed: int = 0):
    """The PSMs, the proteins (one peptide each), and the true sites as (protein, position)."""
    random = np.random.default_rng(seed)
    n_all = n_true * (1 + scenario.false_peptides)
    letters = random.choice(list("ADEFGHLMNQVW"), (n_all, LENGTH))
    letters[:, np.array(OFFSETS) - 1], letters[:, -1] = "S", "K"
    peptides = np.array(["".join(row) for row in letters])

    main = random.integers(3, size=n_true)
    second = np.where(random.random(n_true) < scenario.isomers, (main + 1) % 3, main)
    _, true = np.nonzero(random.random((n_runs, n_true)) < random.beta(1.2, 1, n_true))
    site = np.where(random.random(len(true)) < 0.3, second[true], main[true])
    # From a generator of their own, so that all else stays as it is without them.
    rare = np.random.default_rng([seed, 1])
    has_minor = (second == main) & (rare.random(n_true) < scenario.minor_isomers)
    is_minor = rare.random(len(true)) < (has_minor * rare.uniform(0.02, 0.1, n_true))[true]
    site = np.where(is_minor, (site + 1) % 3, site)
    n_wrong = len(true) // 2
    peptide = np.r_[true, random.integers(n_true, n_all, 2 * n_wrong)]
    is_decoy = np.arange(len(peptide)) >= len(true) + n_wrong
    score = random.normal(size=len(peptide)) + 3.5 * (peptide < n_true)

    # A calibrated localizer: each site's evidence is normal, and higher at the true one.
    shown = np.r_[site, random.integers(3, size=2 * n_wrong)]
    misled = random.random(len(shown)) < scenario.overconfident
    shown = np.where(misled, (shown + 2) % 3, shown)
    clarity = np.where(misled, 4, random.gamma(4, 0.7, len(shown)))[:, None]
    evidence = clarity * (random.normal(size=(len(shown), 3)) + clarity * np.eye(3)[shown])
    odds = np.exp(evidence - evidence.max(axis=1, keepdims=True))
    probabilities = odds / odds.sum(axis=1, keepdims=True)

    psms = pd.DataFrame(
        {
            "peptidoform": [
                proforma(text, dict(zip(OFFSETS, row, strict=True)))
                for text, row in zip(peptides[peptide], probabilities.tolist(), strict=True)
            ],
            "run": [f"run{n}" for n in random.integers(n_runs, size=len(peptide))],
            "spectrum": np.arange(len(peptide)).astype(str),
            "proteins": [
                f"{'decoy_' * int(d)}p{n}" for n, d in zip(peptide, is_decoy, strict=True)
            ],
            "score": score,
            "is_decoy": is_decoy,
        }
    )
    if scenario.q_values == "none":
        psms = psms.sort_values("score", ascending=False)
        rates = psms.is_decoy.cumsum() / (~psms.is_decoy).cumsum()
        psms = psms[(rates[::-1].cummin()[::-1] <= 0.01) & ~psms.is_decoy]
        psms = psms.drop(columns=["score", "is_decoy"])
    proteins = {f"p{n}": str(peptides[n]) for n in np.unique(peptide[~is_decoy])}
    truth = {(f"p{n}", OFFSETS[s]) for n, s in zip(true, site, strict=True)}
    return psms, proteins, truth


def proforma(peptide: str, probabilities: dict[int, float]) -> str:
    """With as many phosphates as the probabilities sum to, on the likeliest and earliest sites."""
    ranked = sorted(probabilities, key=lambda offset: -probabilities[offset])
    n_phosphates = round(sum(probabilities.values()))
    residues = list(peptide)
    for rank, offset in enumerate(ranked, start=1):
        name = f"Phospho#g{rank}" if rank <= n_phosphates else f"#g{n_phosphates}"
        residues[offset - 1] += f"[{name}({probabilities[offset]:.3f})]"
    return "".join(residues)
