"""Where a tool states protein positions itself, do ours agree?"""

from collections import Counter

import numpy as np

from benchmarks.measure import HUMAN_FASTA, MS, print_table
from lmphos.columns.arrays import flags_of
from lmphos.peptides.mapping import map_peptides
from lmphos.proteins.accessions import NameIndex
from lmphos.proteins.proteome import load_proteome
from lmphos.sites.site_tables import place_site_rows
from lmphos.workflow.read import read_results

MZTABS = (
    "quantms_PXD040438_nophospho.mzTab.xz",
    "pride_Score_MzTab.mztab",
    "generated_ferries_pool1_luciphor.mzTab",
)


def site_table():
    """Agree, differ, and stated in a protein that the FASTA lacks."""
    rows = read_results(MS / "fragpipe/prolfqua_combined_site_STY_79.9663.tsv").site_rows
    placed = place_site_rows(rows, load_proteome(MS / "fasta/prolfqua_FP_combined_STY.fasta"))
    stated = np.array([positions[0] for positions in rows["positions"].to_pylist()])
    row, position = (placed.locations[name].to_numpy() for name in ("site_row_id", "position"))
    agree, n_mapped = len(np.unique(row[position == stated[row]])), len(np.unique(row))
    return agree, n_mapped - agree, len(rows) - n_mapped


def mztab(path, proteome):
    """The same for each distinct peptide, protein and `start` among the accepted PSMs."""
    from pyteomics.mztab import MzTab
    from xopen import xopen

    psms = read_results(path).psms
    psms = psms.filter(flags_of(psms["accepted"]))
    mapping = map_peptides(psms, proteome)
    located = mapping.locations.join(mapping.peptides, "peptide_id")
    ours = set(zip(located["peptide"], located["protein_id"], located["start"] + 1, strict=True))
    names = NameIndex(proteome, ~proteome.is_decoy)
    with xopen(path, threads=0) as file:
        table = MzTab(file).spectrum_match_table
    table = table[table.sequence.isin(mapping.peptides["peptide"].to_list())].dropna(subset="start")
    counts, differing = Counter(), Counter()
    for peptide, *cells in set(table[["sequence", "accession", "start"]].itertuples(False)):
        accessions, starts = (str(cell).strip('"').split(",") for cell in cells)
        # A spreadsheet took `1413,1413` for one number, and wrote `14,131,413`.
        regrouped = len(starts) > 1 and all(len(start) == 3 for start in starts[1:])
        for number, name in enumerate(accessions):
            # OpenMS may name the leading protein only, and still list every protein's start.
            own = [starts[number]] if len(starts) == len(accessions) else starts
            if (protein := names.find_one(name)) < 0:
                counts["absent"] += 1
            elif any((peptide, protein, int(start)) in ours for start in own):
                counts["agree"] += 1
            else:
                differing["regrouped digits" if regrouped else name.split("|")[-1]] += 1
    causes = ", ".join(f"{count} {cause}" for cause, count in differing.most_common())
    return counts["agree"], causes or 0, counts["absent"]


if __name__ == "__main__":
    human = load_proteome(HUMAN_FASTA)
    print_table(
        ["file", "agree", "differ", "protein not in the FASTA"],
        [["FragPipe site table", *site_table()]]
        + [[name, *mztab(MS / "mztab" / name, human)] for name in MZTABS],
    )
