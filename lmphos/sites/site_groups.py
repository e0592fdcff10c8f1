"""Groups of sites that the evidence cannot tell apart."""

import numpy as np
import polars as pl

from lmphos.schemas.core import SITES

# A longer list stands in the leader's row alone, or the table would grow with its square.
MOST_REPEATED_MEMBERS = 100


def group_sites(support: pl.DataFrame, ranked: pl.DataFrame) -> pl.DataFrame:
    """The `ranked` sites, each with the `leader` of its group as a row number among them.

    `support` pairs each `observation` with the sites that it supports. `ranked` has those sites,
    the best leader first, and whether each is `shared`. A site that is not shared leads its own
    group, and a shared one joins it if such sites explain all of its observations. The remaining
    shared sites are grouped by the observations that link them.
    """
    ranked = ranked.with_row_index("rank")
    links = support.join(ranked, SITES.key).select("observation", "rank", "shared")
    explainer = pl.when(~pl.col("shared")).then("rank").min().over("observation")
    links = links.with_columns(explainer=explainer).filter("shared")
    explained = links.group_by("rank").agg(pl.col("explainer").min())
    linked = _connected(links.filter(pl.col("explainer").is_null()))
    return (
        ranked.join(explained, "rank", "left", maintain_order="left")
        .join(linked, "rank", "left", maintain_order="left")
        .with_columns(leader=pl.coalesce("first_linked", "explainer", "rank"))
        .drop("rank", "first_linked", "explainer")
    )


def name_groups(sites: pl.DataFrame) -> pl.DataFrame:
    """What `group_sites` gives, with `site_group`, its members, `is_leader` and `leader_rank`."""
    name, leader = pl.format("{}:{}{}", "protein", "residue", "position"), pl.col("leader")
    sites = sites.with_row_index("leader_rank").with_columns(
        site_group=name.gather(leader), name=name, is_leader=pl.col("leader_rank") == leader
    )
    members = (
        sites.filter(~pl.col("is_leader"))
        .group_by(leader)
        .agg(site_group_members=pl.col("name").str.join(";"), n_members=pl.len())
    )
    # Chosen before the join, since text that is masked afterwards still takes its room.
    is_shown = (pl.col("n_members") <= MOST_REPEATED_MEMBERS) | pl.col("is_leader")
    shown = sites.join(members.drop("site_group_members"), "leader").filter(is_shown)
    lists = shown.select("leader_rank", leader).join(members, "leader").drop("leader", "n_members")
    return sites.join(lists, "leader_rank", "left", maintain_order="left").drop("name")


def _connected(links: pl.DataFrame) -> pl.DataFrame:
    """For each `rank`, the first of those that a chain of observations leads to."""
    component = np.zeros(0, np.int32)
    if len(links):
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        sites = links["rank"].to_numpy()
        observations = links["observation"].to_numpy() + sites.max() + 1
        size = observations.max() + 1
        graph = coo_array((np.ones(len(links), bool), (sites, observations)), (size, size))
        component = connected_components(graph, directed=False)[1][sites]
    first_linked = pl.col("rank").min().over("component")
    return (
        links.with_columns(component=component).select("rank", first_linked=first_linked).unique()
    )
