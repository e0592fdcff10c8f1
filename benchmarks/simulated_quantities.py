"""A made-up study with known changes, as the generic table of PSMs and its design."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Scenario:
    changed: float = 0.1  # the share of sites that are doubled or halved
    doubled: float = 0.5  # the share of those that are doubled
    missing: float = 0.0  # the share of values that are lost, mostly the weak ones
    fractions: int = 1
    loading: float = 0.5  # the spread of the samples' loading, in log2
    treated_loading: float = 0.0  # by which the treated samples are loaded more, in log2


def made_up_proteins(n_sites: int, per_protein: int = 10, seed: int = 0):
    """The proteins, and for each site its peptide, protein and position. A peptide has one S."""
    random = np.random.default_rng(seed)
    letters = random.choice(list("ADEFGHLMNPQVW"), (n_sites, 14))
    letters[:, 5], letters[:, -1] = "S", "K"
    peptides = np.ascontiguousarray(letters).view("U14").ravel()
    owner, place = np.divmod(np.arange(n_sites), per_protein)
    sites = pd.DataFrame({"peptide": peptides, "protein": [f"P{n:05}" for n in owner]})
    sites["position"] = place * 14 + 6
    return sites.groupby("protein").peptide.sum().to_dict(), sites


def log_values(n_sites: int, n_samples: int, scenario: Scenario, seed: int):
    """A row for each site, each site's true change, and the samples' loading.

    The first half of the samples are controls. The noise is about 0.25, and varies by site.
    """
    random = np.random.default_rng([seed, 1])
    is_treated = np.arange(n_samples) >= n_samples // 2
    change = np.zeros(n_sites)
    changed = random.permutation(n_sites)[: round(scenario.changed * n_sites)]
    change[changed] = np.where(random.random(len(changed)) < scenario.doubled, 1, -1)
    noise = 0.25 * np.sqrt(8 / random.chisquare(8, n_sites))
    loading = random.normal(0, scenario.loading, n_samples) + scenario.treated_loading * is_treated
    values = random.normal(22, 2, (n_sites, 1)) + np.outer(change, is_treated) + loading
    values += noise[:, None] * random.normal(size=values.shape)
    if scenario.missing:
        visibility = values + random.normal(0, 0.5, values.shape)
        values[visibility < np.quantile(visibility, scenario.missing)] = np.nan
    return values, change, loading


def simulate(scenario: Scenario, seed: int = 0, n_sites: int = 3000, n_samples: int = 8):
    """The PSMs, the proteins, the design, and the sites with their true `change`."""
    proteins, sites = made_up_proteins(n_sites)
    values, change, _ = log_values(n_sites, n_samples, scenario, seed)
    random = np.random.default_rng([seed, 2])
    site, sample = np.nonzero(~np.isnan(values))
    intensity, fraction = np.exp2(values[site, sample]), np.zeros(len(site), int)
    if scenario.fractions > 1:  # a peptide elutes in its own fraction, and partly in the next
        spilt = random.uniform(0, 0.4, len(site))
        fraction = np.r_[site, site + 1] % scenario.fractions
        site, sample = np.tile(site, 2), np.tile(sample, 2)
        intensity = np.r_[intensity * (1 - spilt), intensity * spilt]
    design = pd.DataFrame(
        {
            "run": f"run{s}_{f}",
            "sample": f"s{s}",
            "condition": "treated" if s >= n_samples // 2 else "control",
        }
        for s in range(n_samples)
        for f in range(scenario.fractions)
    )
    peptidoforms = (sites.peptide.str[:6] + "[Phospho]" + sites.peptide.str[6:]).array
    psms = pd.DataFrame(
        {
            "run": design.run.array[sample * scenario.fractions + fraction],
            "peptidoform": peptidoforms[site],
            "charge": 2,
            "proteins": sites.protein.array[site],
            "intensity": intensity,
        }
    )
    return psms, proteins, design, sites.assign(change=change)


def discoveries(changes: pd.DataFrame, sites: pd.DataFrame, q: float = 0.05) -> tuple[int, int]:
    """The true and the false ones. A change in the wrong direction is false."""
    found = changes[changes.q_value <= q].merge(sites, on=["protein", "position"])
    is_true = np.sign(found.log2_fold_change) == found.change
    return int(is_true.sum()), int((~is_true).sum())
