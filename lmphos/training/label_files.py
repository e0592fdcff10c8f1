"""The four kinds of label table, told apart by their columns."""

import hashlib
import logging
from collections import Counter
from typing import Any

import pyarrow as pa

from lmphos.errors import InputError
from lmphos.files.delimited import Header, find_delimited
from lmphos.files.opening import is_parquet, regular_file
from lmphos.files.provenance import describe_input
from lmphos.files.sheet import Sheet, column_key
from lmphos.files.stored import TableSource, load_table, name_of, paths_among
from lmphos.proteins.accessions import NameIndex
from lmphos.proteins.fasta import make_record
from lmphos.proteins.protein import Protein
from lmphos.proteins.proteome import FastaSource, Proteome, load_proteome
from lmphos.proteins.record_checks import check_records
from lmphos.readers.formats import is_own_table
from lmphos.readers.site_tables import LOCALIZATION_TITLES
from lmphos.training.label_rows import Row, label_proteins, protein_rows, site_rows, uniprot_rows
from lmphos.training.labels import LabelledProtein, Labels, with_splits

log = logging.getLogger(__name__)

# The columns that tell each kind, and its reader. The first that fits is taken.
_KINDS = {
    frozenset({"protein", "sequence", "sites"}): protein_rows,
    frozenset({"entry", "sequence", "modifiedresidue"}): uniprot_rows,
    frozenset({"protein", "position"}): site_rows,
}
_ROLES = {
    key: [key]
    for key in (
        *("ignore", "confident", "labelled", "split", "cluster", "remote"),
        *("organism", "residue", "msstatus", "rescued"),
    )
} | {"probability": LOCALIZATION_TITLES}
_COLUMNS = (
    "protein, sequence and sites; or UniProt's Entry, Sequence and Modified residue; "
    "or, with --fasta, protein and position"
)


def read_labels(source: TableSource, fasta: "FastaSource | None" = None) -> Labels:
    name = name_of(source)
    sheet = Sheet.of_table(name, _load(source))
    columns = set(map(column_key, sheet.header))
    kind = next((kind for kind in _KINDS if kind <= columns), None)
    if kind is None:
        raise InputError(f"{name}: labels need the columns {_COLUMNS}")
    is_list = "position" in kind
    if is_list and "msstatus" not in columns and is_own_table(columns):
        raise InputError(f"{name} holds predictions or evidence; give the sites that merge wrote")
    if is_list and fasta is None:
        raise InputError(f"{name} lists sites without sequences; add --fasta")

    notes: Counter[str] = Counter()
    batches = sheet.batches(_ROLES | {key: [key] for key in kind})
    try:
        rows = [row for batch in batches for row in _KINDS[kind](batch, notes)]
    except pa.ArrowException as error:
        raise InputError(f"{name} has a column of the wrong type: {error}") from error
    proteome = load_proteome(fasta) if is_list and fasta is not None else None
    try:
        if proteome:
            sequences, rows = _in_fasta(rows, proteome, notes)
        else:
            sequences = _with_own_sequences(rows, notes)
        proteins = list(label_proteins(sequences, rows, notes))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None

    with_sites = [protein for protein in proteins if (protein.targets == 1).any()]
    notes["proteins with no known site, left out"] += len(proteins) - len(with_sites)
    if not with_sites:
        raise InputError(f"{name} holds no phosphosite")
    for note, count in (+notes).items():
        log.info("%s: %s: %s", name, note, f"{count:,}")

    has_own_split = any(protein.split for protein in proteins)
    if not has_own_split:
        proteins = with_sites = with_splits(with_sites)
    held_out = frozenset(protein.sequence for protein in proteins if protein.split != "train")
    origin = _origin(source, with_sites) | +notes
    return Labels(with_sites, origin, has_own_split, "msstatus" in columns, held_out)


def _load(source: TableSource) -> pa.Table:
    """Empty for text with no header that we know."""
    paths = paths_among(source)
    if not paths or is_parquet(regular_file(paths[0])):
        return load_table(source, "labels", [])
    sheet = find_delimited(paths[0], str(paths[0]), _header_of)
    return pa.table({}) if sheet is None else sheet.whole()


def _header_of(line: Header) -> Header | None:
    return line if any(kind <= line.keys for kind in _KINDS) else None


def _origin(source: TableSource, proteins: list[LabelledProtein]) -> dict[str, Any]:
    """The hash is of the labels as read, so that it covers the FASTA and tables in memory too."""
    digest = hashlib.sha256()
    for protein in proteins:
        digest.update(f"{protein.sequence} {protein.split}".encode() + protein.targets.tobytes())
        digest.update(b"" if protein.confident is None else protein.confident.tobytes())
    files = [describe_input(path) for path in paths_among(source)]
    return {
        "name": name_of(source),
        **(files[0] if files else {}),
        "labels_sha256": digest.hexdigest(),
    }


def _with_own_sequences(rows: list[Row], notes: Counter[str]) -> list[Protein]:
    if not any(row.sequence for row in rows):
        raise InputError("no row has a sequence")
    records = [make_record(f"row {row.number}", row.protein, row.sequence) for row in rows]
    proteins, changes = check_records(records, "the table")
    notes.update(changes)
    return proteins


def _in_fasta(
    rows: list[Row], proteome: Proteome, notes: Counter[str]
) -> tuple[list[Protein], list[Row]]:
    """The proteins that the rows name, and those rows under the FASTA's names."""
    index = NameIndex(proteome, ~proteome.is_decoy)
    numbers = {name: index.find_one(name) for name in {row.protein for row in rows}}
    found = [
        row._replace(protein=proteome.proteins[numbers[row.protein]].name)
        for row in rows
        if numbers[row.protein] >= 0
    ]
    if len(found) < len(rows) / 2:
        raise InputError(
            "most of its proteins are not in the FASTA, which looks like the wrong one"
        )
    notes["rows of proteins that the FASTA lacks, left out"] += len(rows) - len(found)
    with_sites = sorted({proteome.index[row.protein] for row in found if row.sites})
    return [proteome.proteins[number] for number in with_sites], found
