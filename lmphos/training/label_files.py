"""The four kinds of label table, told apart by their columns."""

import hashlib
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from lmphos.errors import InputError
from lmphos.proteins.census import check_records
from lmphos.proteins.fasta import make_record
from lmphos.proteins.protein import Protein
from lmphos.proteins.proteome import FastaSource, Proteome, load_proteome
from lmphos.proteins.sites import SITE_RESIDUES
from lmphos.tables.delimited import read_delimited
from lmphos.tables.provenance import describe_input
from lmphos.tables.sheet import column_key
from lmphos.tables.sites import OBSERVED_STATUSES
from lmphos.tables.stored import TableSource, load_table, name_of, paths_among
from lmphos.training.labels import SPLITS, LabelledProtein, Labels, site_targets, with_splits

log = logging.getLogger(__name__)

Row = dict[str, Any]

_PROTEINS, _UNIPROT, _SITES = _KINDS = (
    {"protein", "sequence", "sites"},
    {"entry", "sequence", "modifiedresidue"},
    {"protein", "position"},
)
_COLUMNS = (
    "protein, sequence and sites; or UniProt's Entry, Sequence and Modified residue; "
    "or, with --fasta, protein and position"
)
_MODIFIED_RESIDUE = re.compile(r'MOD_RES (?P<place>[^;\s]+); /note="(?P<note>[^"]*)"')
_PHOSPHORYLATION = re.compile(r"(\([^)]*\) )?Phospho(serine|threonine|tyrosine)\b")
_SITE = re.compile(r"([STY]?)(\d+)(?:\.0)?", re.IGNORECASE)
_SPLIT_SPELLINGS = {
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "testing": "test",
}


def read_labels(source: TableSource, fasta: "FastaSource | None" = None) -> Labels:
    name = name_of(source)
    table = _load(source)
    columns = set(table.column_names)
    notes: Counter[str] = Counter()
    try:
        if columns >= _PROTEINS:
            proteins = list(_from_proteins(table.to_pylist(), notes))
        elif columns >= _UNIPROT:
            proteins = list(
                _from_proteins([_from_uniprot(r, notes) for r in table.to_pylist()], notes)
            )
        elif columns >= _SITES:
            if fasta is None:
                raise InputError("it lists sites without sequences; add --fasta")
            proteins = list(_from_sites(table, load_proteome(fasta), notes))
        else:
            raise InputError(f"labels need the columns {_COLUMNS}")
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
    """With columns named by their `column_key`. Empty for text with no header that we know."""
    paths = paths_among(source)
    if paths and paths[0].suffix.lower() not in (".parquet", ".pq"):
        table = read_delimited(paths[0], lambda keys: any(kind <= keys for kind in _KINDS))
        if table is None:
            return pa.table({})
    else:
        table = load_table(source, "labels", [])
    return table.rename_columns([column_key(name) for name in table.column_names])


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


def _from_proteins(rows: list[Row], notes: Counter[str]) -> Iterator[LabelledProtein]:
    records = [
        make_record(f"row {number}", str(row["protein"] or ""), row["sequence"] or "")
        for number, row in enumerate(rows, start=1)
    ]
    by_name = defaultdict(list)
    for record, row in zip(records, rows, strict=True):
        by_name[next(iter(record.header.split()), "")].append(row)
    has_confident = any(_positions(row.get("confident")) for row in rows)
    has_split = any(row.get("split") for row in rows)
    proteins, changes = check_records(records, "the table")
    notes.update(changes)
    for protein in proteins:
        # A table may give a protein one row for each site.
        first, *_ = own = by_name[protein.name]
        sites, confident, ignore = (
            [position for row in own for position in _positions(row.get(column), protein)]
            for column in ("sites", "confident", "ignore")
        )
        labelled = re.sub("[^STY]", "", str(first.get("labelled") or "").upper()) or SITE_RESIDUES
        targets = site_targets(protein, sites, labelled, ignore)
        if unlabelled := len(set(sites)) - int(np.nansum(targets)):
            notes["sites on residues that `labelled` omits, left out"] += unlabelled
        yield LabelledProtein(
            protein,
            targets,
            site_targets(protein, confident, labelled, ignore) if has_confident else None,
            _split(own) if has_split else None,
            str(first["cluster"]) if first.get("cluster") is not None else None,
            _is_true(first.get("remote")),
        )


def _from_uniprot(row: Row, notes: Counter[str]) -> Row:
    sites = []
    for found in _MODIFIED_RESIDUE.finditer(row["modifiedresidue"] or ""):
        if _PHOSPHORYLATION.match(found["note"]):
            if found["place"].isdecimal():
                sites.append(int(found["place"]))
            else:
                notes["sites on another isoform or with no position, left out"] += 1
    species = f" OS={row['organism']}" if row.get("organism") else ""
    name = f"{row['entry']}{species}" if row["entry"] else None
    return row | {"protein": name, "sites": sites}


def _from_sites(
    table: pa.Table, proteome: Proteome, notes: Counter[str]
) -> Iterator[LabelledProtein]:
    """A plain list of sites, or `merge`'s table, in which only its localized sites are sure."""
    by_accession = {protein.accession: number for number, protein in enumerate(proteome.proteins)}
    sites: dict[int, list[int]] = defaultdict(list)
    ignore: dict[int, list[int]] = defaultdict(list)
    used = [
        c
        for c in ("protein", "position", "residue", "msstatus", "rescued")
        if c in table.column_names
    ]
    missing = 0
    for row in table.select(used).to_pylist():
        name = str(row["protein"]).strip()
        number = proteome.index.get(name, by_accession.get(Protein(name, "").accession))
        if number is None:
            missing += 1
            continue
        cell = (
            f"{row.get('residue') or ''}{row['position']}"
            if str(row["position"])[:1].isdecimal()
            else row["position"]
        )
        positions = _positions(cell, proteome.proteins[number])
        if not positions:
            notes["rows with no position, left out"] += 1
        status = row.get("msstatus", "localized")
        if status == "localized" and not _is_true(row.get("rescued")):
            sites[number] += positions
        elif status in OBSERVED_STATUSES:
            ignore[number] += positions
    if missing > len(table) / 2:
        raise InputError(
            "most of its proteins are not in the FASTA, which looks like the wrong one"
        )
    notes["rows of proteins that the FASTA lacks, left out"] += missing
    for number in sorted(sites):
        protein = proteome.proteins[number]
        yield LabelledProtein(protein, site_targets(protein, sites[number], ignore=ignore[number]))


def _positions(cell: Any, protein: Protein | None = None) -> list[int]:
    """From a list, a number, or text such as `15;20`, `[15 20]` or `S15, T18`."""
    parts = (
        cell
        if isinstance(cell, list)
        else re.split(r"[\s,;|\[\]()]+", "" if cell is None else str(cell))
    )
    positions = []
    for part in filter(lambda part: part not in ("", "NA", "nan"), map(str, parts)):
        if not (found := _SITE.fullmatch(part)):
            raise InputError(f"{part!r} is not a position")
        residue, position = found[1].upper(), int(found[2])
        if protein and residue and protein.sequence[position - 1 : position] != residue:
            raise InputError(
                f"{protein.name} has no {residue} at position {position}, counted from 1"
            )
        positions.append(position)
    return positions


def _split(rows: list[Row]) -> str:
    written = {str(row["split"]).strip().lower() for row in rows}
    splits = {_SPLIT_SPELLINGS.get(split, split) for split in written}
    if len(splits) > 1 or not splits <= set(SPLITS):
        raise InputError(
            f"the split of {rows[0]['protein']} must be one of {', '.join(SPLITS)}, "
            f"not {' and '.join(map(repr, sorted(written)))}"
        )
    return splits.pop()


def _is_true(cell: Any) -> bool:
    return str(cell).lower() in ("true", "1", "1.0", "yes")
