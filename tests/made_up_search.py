"""A made-up search in which it is known which matches are wrong, with made-up predictions.

It holds the traps of a real one. Decoy proteins get lower predictions than real ones. Wrong
matches favour serine and proline, which the predictions favour too, and some are repeated.
"""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
from pyteomics import parser

RESIDUES = list("ASTYPKRDEGLVNQF")
USUAL = np.array([8, 9, 6, 3, 7, 6, 6, 6, 8, 8, 10, 7, 5, 6, 5]) / 100


def predictions_for(proteins, random):
    rows = []
    for name, sequence in proteins.items():
        padded = f"_______{sequence}_______"
        level = random.normal(-5.5 if name.startswith("decoy_") else -3.5, 0.7)
        for at, residue in enumerate(sequence):
            if residue in "STY":
                window = padded[at : at + 15]
                logit = level + 0.5 * (window.count("S") + window.count("P")) + random.normal()
                probability = 1 / (1 + np.exp(-logit))
                rows.append((name, name, None, at + 1, residue, window, probability, False))
    names = "protein accession gene position residue window probability predicted"
    return pd.DataFrame(rows, columns=names.split())


@cache
def world(rule="[KR](?!P)"):
    random = np.random.default_rng(0)
    targets = {f"P{n}": "".join(random.choice(RESIDUES, 300, p=USUAL)) for n in range(250)}
    decoys = {f"decoy_{name}": sequence[::-1] for name, sequence in targets.items()}
    predictions = predictions_for(targets | decoys, random)
    by_site = predictions.set_index(["protein", "position"]).probability.to_dict()
    peptides = pd.DataFrame(
        (peptide, name, max(by_site.get((name, start + n + 1), 0) for n in range(len(peptide))))
        for name, sequence in targets.items()
        for start, peptide in parser.xcleave(
            sequence, rule, 2, min_length=8, max_length=35, regex=True
        )
    ).set_axis(["peptide", "protein", "best"], axis=1)
    return SimpleNamespace(
        targets=targets,
        decoys=decoys,
        predictions=predictions,
        peptides=peptides[peptides.best > 0],
    )


def search(n_right=2500, n_wrong=1500, seed=0, separation=2.5, rule="[KR](?!P)"):
    """A row for each spectrum. `kind` is right, wrong or decoy."""
    random, peptides = np.random.default_rng(seed), world(rule).peptides
    favoured = np.exp(8 * peptides.peptide.str.count("[SP]") / peptides.peptide.str.len())
    parts = []
    for kind, size, weights in [
        ("right", n_right, peptides.best**3),
        ("wrong", n_wrong, favoured),
        ("decoy", n_wrong, favoured),
    ]:
        drawn = random.choice(len(peptides), size, p=weights / weights.sum())
        parts.append(peptides.iloc[drawn].assign(kind=kind))
    rows = pd.concat(parts).sample(frac=1, random_state=seed).reset_index(drop=True)
    is_right, is_decoy = rows.kind == "right", rows.kind == "decoy"
    rows.loc[is_decoy, "peptide"] = [p[-2::-1] + p[-1] for p in rows.peptide[is_decoy]]
    rows.loc[is_decoy, "protein"] = "decoy_" + rows.protein[is_decoy]
    hydrophobic = rows.peptide.str.count("[LVF]") - rows.peptide.str.count("[KRD]") / 2
    return rows.assign(
        marked=[random.choice([n for n, r in enumerate(p) if r in "STY"]) for p in rows.peptide],
        time=np.where(is_right, hydrophobic, random.permutation(hydrophobic))
        + random.normal(0, 0.7, len(rows)),
        xcorr=random.normal(separation * is_right).round(4),
        ppm=random.normal(0, np.where(is_right, 3, 6)).round(3),
    )


def write_pin(rows, path, features=("xcorr", "ppm")):
    columns = {
        "SpecId": [f"psm_{number}" for number in rows.index],
        "Label": np.where(rows.kind == "decoy", -1, 1),
        "ScanNr": rows.time.rank(method="first").astype(int),
        **{name: rows[name] for name in features},
        "Peptide": [
            f"K.{p}.A" if at < 0 else f"K.{p[: at + 1]}[79.97]{p[at + 1 :]}.A"
            for p, at in zip(rows.peptide, rows.marked, strict=True)
        ],
        "Proteins": rows.protein,
    }
    pd.DataFrame(columns).to_csv(path, sep="\t", index=False)
    return path
