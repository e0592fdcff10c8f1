"""Groups of places that the evidence cannot tell apart."""

import numpy as np

from lmphos.columns.arrays import Flags, Indexes, min_by


def group_leaders(support: Indexes, row: Indexes, shared: Flags) -> Indexes:
    """For each site, the site that leads its group; -1 for a site with no support.

    `support` and `row` pair a piece of evidence with each site that it supports. A site that is
    not shared leads its own group, and a shared one joins it if such sites explain all of its
    evidence. The remaining shared sites are grouped by the evidence that links them.
    """
    n_rows, n_supports = len(shared), int(support.max(initial=-1)) + 1
    explained_by = min_by(support[~shared[row]], row[~shared[row]], n_supports)[support]
    leader = min_by(row, np.where(shared[row], explained_by, row), n_rows)

    unexplained = np.isnan(explained_by)
    rows, nodes = np.unique(row[unexplained], return_inverse=True)
    size = len(rows) + n_supports
    if len(rows):
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        links = (np.ones(len(nodes), bool), (nodes, len(rows) + support[unexplained]))
        component = connected_components(coo_array(links, (size, size)), directed=False)[1]
        leader[rows] = min_by(component[: len(rows)], rows, size)[component[: len(rows)]]
    return np.nan_to_num(leader, nan=-1).astype(np.int64)
