"""The tables of the core keep their declared keys and orders, on seeded random studies."""

from pathlib import Path

import pytest

from benchmarks.simulated_study import made_up_predictions
from lmphos.files.sheet import ValueRequest
from lmphos.proteins.proteome import load_proteome
from lmphos.quantities.precursors import precursor_features
from lmphos.schemas import core
from lmphos.sites.mapped_results import MappedResults
from lmphos.sites.merging import Merged
from lmphos.workflow.read import read_results

TABLES = [table for table in vars(core).values() if isinstance(table, core.Table)]


@pytest.mark.parametrize("seed", range(3))
def test_keys_are_unique_and_positions_are_the_fastas(seed, random_study):
    fasta, psms, listed = random_study(seed)
    mapped = MappedResults.of(read_results([psms, listed]), load_proteome(fasta))
    names = set(mapped.protein_names())
    predictions = made_up_predictions({name: fasta[name] for name in fasta if name in names})
    merged = Merged.of(mapped, predictions, 0.75)
    localization, site_map = merged.localization, merged.localization.site_map
    frames = vars(localization) | vars(site_map)
    frames |= {
        "peptides": mapped.mapping.peptides,
        "peptide_locations": mapped.mapping.locations,
        "site_row_locations": mapped.site_rows.locations,
    }
    measured = psms.assign(intensity=range(1, len(psms) + 1))
    features = precursor_features(
        merged, read_results([measured, listed], values=ValueRequest()).psms
    )
    frames |= {"features": features.values, "feature_sites": features.sites}
    for table in TABLES:
        keys = frames[table.name].lazy().select(table.key).collect()
        assert len(keys) == len(keys.drop_nulls().unique()) > 0, table.name
        if table not in (core.PSM_SITES, core.SITE_ROW_LOCATIONS, core.FEATURE_SITES):
            assert keys.equals(keys.sort(table.key)), table.name

    sequences, peptides = list(fasta.values()), mapped.mapping.peptides["peptide"]
    for peptide_id, offset, protein_id, position in site_map.site_locations.rows():
        peptide = peptides[peptide_id]
        assert peptide[offset - 1] in "STY"
        assert sequences[protein_id][position - offset :].startswith(peptide)


def test_the_manual_shows_each_table_with_its_key():
    manual = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text()
    for table in TABLES:
        key = ", ".join(f"`{column}`" for column in table.key)
        assert f"| `{table.name}` | {key} |" in manual
