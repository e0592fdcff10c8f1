"""From the accepted PSMs and site rows to the columns of the Sites table."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import (
    Flags,
    Floats,
    Indexes,
    any_by,
    encode,
    expand,
    group,
    max_by,
    min_by,
    nullable,
    numbers_of,
)
from lmphos.columns.text import joined
from lmphos.schemas.sites import MS_STATUSES, SITE_COLUMNS
from lmphos.sites import site_errors
from lmphos.sites.calls import COVERED, LOCALIZED, Calls, call_site_rows
from lmphos.sites.localization import Localization
from lmphos.sites.site_groups import group_leaders
from lmphos.sites.site_tables import PlacedSites

_CANDIDATE, _CLAIMED = 1, 2  # how well a PSM supports a site
_CANDIDATES_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Identifications:
    """How far to trust each accepted PSM's peptide."""

    errors: Floats  # the chance that it is wrong; for phosphopeptides only
    rescued: Flags
    n_false: float  # wrong ones expected among the phosphopeptide PSMs


class Tally:
    """Sums over candidates for each peptide site, and then over those for each prediction row."""

    def __init__(
        self,
        psms: pa.Table,
        found: Localization,
        calls: Calls,
        listed: PlacedSites,
        min_localization: float,
    ) -> None:
        self.psms, self.found, self.calls, self.listed = psms, found, calls, listed
        self.sites, self.candidates = found.sites, found.candidates
        self.size = len(self.sites.predictions)
        self.listed_row = self.sites.index.find(listed.protein, listed.position)
        self.listed_probability = numbers_of(listed.rows["probability"])[listed.row]
        self.listed_status = call_site_rows(listed.rows, min_localization)[listed.row]
        self._is_listed_site = self.listed_status > COVERED
        self._n_links = np.bincount(self.sites.site, minlength=len(self.sites))

    def columns(self, trust: Identifications, coverage_known: Flags) -> pa.Table:
        """SITE_COLUMNS for each prediction row. `coverage_known` is for each FASTA record."""
        candidates, calls, found = self.candidates, self.calls, self.found
        status = np.fmax(
            self._best(calls.status, self.listed_status),
            np.bincount(self.sites.row, minlength=self.size).clip(max=COVERED),
        ).astype(np.int64)
        unknown = (status < COVERED) & ~coverage_known[self.sites.index.protein]
        # Evidence of the site's own status speaks for it: a guess never outbids a localizer.
        ranked = self._best(
            found.posterior + 2.0 * calls.status, self.listed_probability + 2 * self.listed_status
        )
        has_posterior = (status > COVERED) & (ranked >= 2 * status)

        level = np.where(calls.claimed, np.int8(_CLAIMED), calls.status > COVERED)
        # A site is rescued if its best level of support comes from rescued PSMs alone.
        listed_level = _CLAIMED * self._is_listed_site
        support = self._best(2 * level + ~trust.rescued[candidates.psm], 2 * listed_level + 1)
        shared, leader = self._groups(level, support // 2)
        errors = self._errors(trust, level)
        errors[status <= COVERED] = np.nan
        group_errors = min_by(leader[leader >= 0], errors[leader >= 0], self.size)

        run = encode(pc.coalesce(self.psms["run"], self.psms["source"]))[0]
        values = {
            "ms_status": pa.array(MS_STATUSES[::-1]).take(pa.array(status, mask=unknown)),
            "n_psms": self._count(candidates.assigned),
            "n_localized_psms": self._count(candidates.assigned & (calls.status == LOCALIZED)),
            "n_runs": self._count_distinct(candidates.assigned, run),
            "ms_probability": nullable(self._best(candidates.probability, self.listed_probability)),
            "posterior": nullable(np.where(has_posterior, (ranked - 2 * status).round(9), np.nan)),
            "site_q_value": nullable(site_errors.q_values(errors, group_errors)),
            "site_error": nullable(errors),
            "rescued": (support >= 2) & (support % 2 == 0),
            "shared": shared,
            "site_group": self._site_names(leader),
            "n_moved_psms": self._count(found.arrived),
            "n_prior_choices": self._count(found.prior_choice),
        }
        return pa.table(values, SITE_COLUMNS)

    def _best(self, values: np.ndarray, listed_values: np.ndarray | int) -> Floats:
        """The greatest value among each row's candidates and site rows."""
        by_site = max_by(self.candidates.site, values, len(self.sites))
        listed = np.broadcast_to(listed_values, self.listed_row.shape)
        rows = np.r_[self.sites.row, self.listed_row]
        return max_by(rows, np.r_[by_site[self.sites.site], listed], self.size)

    def rows_of(self, sites: np.ndarray) -> tuple[Indexes, Indexes]:
        """Pairs of an index into `sites` and a prediction row on which that peptide site falls."""
        starts = np.cumsum(self._n_links) - self._n_links
        which, link = expand(starts[sites], self._n_links[sites])
        return which, self.sites.row[link]

    def _count(self, flags: Flags) -> Indexes:
        """The PSMs with a flagged candidate on each row."""
        sites, mapping = self.sites, self.sites.mapping
        # In a repeat such as SRSRSR two sites of one PSM can fall on one row.
        lengths = sites.layout.lengths[mapping.owner[1:]]
        overlap = (np.diff(mapping.owner) == 0) & (np.diff(mapping.protein) == 0)
        overlap &= np.diff(mapping.start) < lengths
        repeats = any_by(mapping.owner[1:], overlap, len(mapping.peptides))[sites.layout.owners]
        in_repeat = repeats[self.candidates.site]
        by_site = np.bincount(self.candidates.site[flags & ~in_repeat], minlength=len(sites))
        counts = np.bincount(sites.row, by_site[sites.site], self.size).astype(np.int64)
        return counts + self._count_distinct(flags & in_repeat, np.arange(len(self.psms)))

    def _count_distinct(self, flags: Flags, codes: Indexes) -> Indexes:
        """The distinct codes among the PSMs with a flagged candidate on each row."""
        site = self.candidates.site[flags].astype(np.int64)
        pairs = _distinct(site << 32 | codes[self.candidates.psm[flags]])
        which, row = self.rows_of(pairs >> 32)
        rows = _distinct(row << 32 | pairs[which] & 0xFFFFFFFF) >> 32
        return np.bincount(rows, minlength=self.size)

    def _groups(self, level: np.ndarray, row_level: Floats) -> tuple[Flags, Indexes]:
        """Whether each row is shared, and the row that leads its group."""
        sites, mapping, layout = self.sites, self.sites.mapping, self.sites.layout
        site_level = max_by(self.candidates.site, level, len(sites))[sites.site]
        supports = (site_level >= _CANDIDATE) & (site_level == row_level[sites.row])
        site = sites.site[supports]
        # Files may name different proteins for one peptide: it is still one piece of evidence.
        support = group(mapping.sequence[layout.owners[site]], layout.positions[site])[0]
        listed = self.listed.row[self._is_listed_site]
        support = np.r_[support, len(site) + self.listed.observation[listed]]
        row = np.r_[sites.row[supports], self.listed_row[self._is_listed_site]]
        fits_others = np.r_[mapping.shared[layout.owners[site]], self.listed.shared[listed]]
        shared = any_by(row, fits_others, self.size) & ~any_by(row, ~fits_others, self.size)
        return shared, group_leaders(support, row, shared)

    def _errors(self, trust: Identifications, level: np.ndarray) -> Floats:
        """The chance that each row is a false site; NaN where no PSM allows an estimate.

        Spectra with different numbers of phosphates are weighed apart, since a site may be
        occupied only when its neighbour is. The best of those estimates stands.
        """
        candidates, mapping, spectrum = self.candidates, self.sites.mapping, self.found.spectrum
        counted = np.flatnonzero(candidates.count > 0)
        peptide, firsts = group(mapping.sequence[mapping.entry], candidates.n_phosphates)
        wrong_peptide = site_errors.identification_errors(
            peptide[counted], trust.errors[counted], trust.n_false, len(firsts)
        )[peptide]

        # A *form* is an entry with one number of phosphates. A *unit* is a site of a form.
        form, firsts = group(mapping.entry, candidates.n_phosphates)
        starts = np.cumsum(candidates.count[firsts]) - candidates.count[firsts]
        owner, example = expand(candidates.first[firsts], candidates.count[firsts])
        likelihoods = np.zeros((site_errors.N_SHARES, len(owner)))
        best, supports = np.full(len(owner), np.nan), np.zeros(len(owner), bool)
        shift = starts[form] - candidates.first
        for start in range(0, len(level), _CANDIDATES_AT_ONCE):
            part = self.calls.has_probability[start : start + _CANDIDATES_AT_ONCE]
            slots = start + np.flatnonzero(part)
            psm, given = candidates.psm[slots], candidates.probability[slots]
            probability = np.where(np.isnan(given), spectrum[slots], given)
            site_errors.add_spectra(likelihoods, shift[psm] + slots, probability)
            np.fmax.at(best, shift[psm] + slots, probability)
            # What is left over for a site with no number may count against it, and never for it.
            is_shown = ~np.isnan(given) | candidates.is_only_place[slots]
            supports[(shift[psm] + slots)[(level[slots] > 0) & is_shown]] = True

        unit, row = self.rows_of(candidates.site[example])
        kept = any_by(row, supports[unit], self.size)[row]
        unit, row = unit[kept], row[kept]
        pool, leading = group(row, candidates.n_phosphates[firsts[owner[unit]]])
        n_pools = len(leading)
        misplaced = site_errors.localization_errors(
            np.array([np.bincount(pool, part[unit], n_pools) for part in likelihoods]),
            max_by(pool, best[unit], n_pools),
        )
        # Only a peptide that comes near the best localization may vouch for the identification.
        vouches = supports[unit] & (best[unit] >= (1 - misplaced[pool]) / 2)
        doubt = np.where(vouches, wrong_peptide[firsts[owner[unit]]], np.nan)
        errors = 1 - (1 - misplaced) * (1 - min_by(pool, doubt, n_pools))
        return min_by(row[leading], errors, self.size)

    def _site_names(self, leader: Indexes) -> pa.Array:
        table = self.sites.predictions.select(["protein", "residue", "position"])
        leaders, codes = np.unique(leader[leader >= 0], return_inverse=True)
        protein, residue, position = table.take(leaders).columns
        names = joined(protein, ":", residue, position.cast(pa.string()))
        taken = np.zeros(self.size, np.int64)
        taken[leader >= 0] = codes
        return names.take(pa.array(taken, mask=leader < 0))


def _distinct(values: Indexes) -> Indexes:
    ordered = np.sort(values)
    return ordered[np.diff(ordered, prepend=-1) != 0]
