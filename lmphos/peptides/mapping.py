"""From peptides, and the proteins that a file names for them, to locations in the FASTA."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from ahocorasick_rs import BytesAhoCorasick, Implementation

from lmphos.columns.arrays import Flags, Indexes, encode, flags_of
from lmphos.columns.frames import group
from lmphos.errors import InputError
from lmphos.proteins.accessions import NameIndex
from lmphos.proteins.proteome import Proteome
from lmphos.schemas.core import ID, PEPTIDE_LOCATIONS, PEPTIDES

MAX_LOCATIONS = 20_000_000
_MATCHES_AT_ONCE = 2_000_000
_PEPTIDES_AT_ONCE, _MOST_AUTOMATA = 15_000, 30
_SAME_MASS = str.maketrans("IJ", "LL")


@dataclass(frozen=True)
class Mapping:
    """Where the rows of a table lie in the FASTA."""

    proteome: Proteome
    peptide_id: pl.Series  # for each row
    peptides: pl.DataFrame  # PEPTIDES
    locations: pl.DataFrame  # PEPTIDE_LOCATIONS

    def of_rows(self, *columns: str | pl.Expr) -> pl.DataFrame:
        """These columns of each row's peptide."""
        return self.peptides.select(*columns)[self.peptide_id]

    def protein_ids(self, rows: Flags | pl.Series | None = None) -> pl.Series:
        """The proteins that hold these rows, or any, in the FASTA's order."""
        holding = self.locations
        if rows is not None:
            wanted = self.peptide_id.filter(pl.Series(rows)).unique()
            holding = holding.join(wanted.to_frame(), "peptide_id", "semi")
        return holding["protein_id"].unique().sort()


def map_peptides(rows: pa.Table, proteome: Proteome) -> Mapping:
    """Map a table with `peptide`, `proteins` (a list) and `is_decoy`, such as the PSM table.

    A peptide lies wherever the named proteins hold it. If none does, it lies in every target
    protein that holds it. I equals L. Decoy rows lie in decoy proteins only, other rows never
    do, and no row lies in a contaminant.
    """
    peptide_id, peptides = _distinct_peptides(rows)
    sides = [_locate(peptides, proteome, is_decoy) for is_decoy in (False, True)]
    peptides, locations = (pl.concat(tables) for tables in zip(*sides, strict=True))

    locations = locations.filter(~pl.Series(proteome.is_contaminant)[locations["protein_id"]])
    counts = locations.group_by("peptide_id").len("n_locations")
    has_location = pl.col("n_locations").is_not_null()
    peptides = peptides.join(counts, "peptide_id", "left").with_columns(
        pl.col("n_locations").fill_null(0),
        renamed=pl.col("renamed") & has_location,
        shared=pl.col("n_occurrences") > 1,
        contaminant=(pl.col("n_occurrences") > 0) & ~has_location,
    )
    return Mapping(
        proteome,
        peptide_id,
        PEPTIDES.of(peptides).sort("peptide_id"),
        PEPTIDE_LOCATIONS.of(locations).sort(PEPTIDE_LOCATIONS.key),
    )


def named_proteins(names: pl.Series, index: NameIndex) -> pl.DataFrame:
    """Each distinct `name`, with each `protein_id` that it stands for."""
    distinct = names.drop_nulls().unique()
    records = [index.find(name) if name else [] for name in distinct.to_list()]
    pairs = pl.DataFrame({"name": distinct, "protein_id": pa.array(records, pa.list_(pa.uint32()))})
    return pairs.explode("protein_id").drop_nulls()


def _distinct_peptides(rows: pa.Table) -> tuple[pl.Series, pl.DataFrame]:
    text_codes, texts = encode(rows["peptide"].fill_null(""))
    list_codes, name_lists = encode(pc.binary_join(rows["proteins"], "\t").fill_null(""))
    is_decoy = flags_of(rows["is_decoy"])
    peptide_id, firsts = group(text_codes.astype(np.int32), list_codes.astype(np.int32), is_decoy)
    texts = texts.take(text_codes[firsts])
    sequences = pc.replace_substring_regex(texts, "[IJ]", "L")
    peptides = {
        "peptide": texts,
        "sequence": sequences,
        "sequence_id": pl.Series(encode(sequences)[0], dtype=ID),
        "names": name_lists.take(list_codes[firsts]),
        "is_decoy": is_decoy[firsts],
    }
    return (
        pl.Series("peptide_id", peptide_id, ID),
        pl.DataFrame(peptides).with_row_index("peptide_id"),
    )


def _locate(
    peptides: pl.DataFrame, proteome: Proteome, is_decoy: bool
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The targets or the decoys, with `renamed` and `n_occurrences`, and their locations."""
    peptides, among = peptides.filter(is_decoy=is_decoy), proteome.is_decoy == is_decoy
    occurrences = _search(peptides.unique("sequence_id"), proteome, among)
    names = peptides.select("peptide_id", "sequence_id", name=pl.col("names").str.split("\t"))
    names = names.explode("name")
    named = names.join(named_proteins(names["name"], NameIndex(proteome, among)), "name")
    named = named.drop("name").unique().join(occurrences, ["sequence_id", "protein_id"])

    counts = occurrences.group_by("sequence_id").len("n_occurrences")
    peptides = peptides.join(counts, "sequence_id", "left").with_columns(
        pl.col("n_occurrences").fill_null(0),
        renamed=~pl.col("peptide_id").is_in(named["peptide_id"].implode()),
    )
    unnamed = peptides.filter("renamed")
    _check_size(len(named) + int(unnamed["n_occurrences"].cast(pl.Int64).sum()))
    anywhere = unnamed.select("peptide_id", "sequence_id").join(occurrences, "sequence_id")
    return peptides, pl.concat([named, anywhere]).drop("sequence_id")


def _search(peptides: pl.DataFrame, proteome: Proteome, among: Flags) -> pl.DataFrame:
    """Every occurrence, as `sequence_id`, `protein_id` and `start`."""
    peptides = peptides.filter(pl.col("sequence") != "").sort("sequence")
    numbers = np.flatnonzero(among & bool(len(peptides)))
    sequences = [proteome.proteins[number].sequence for number in numbers]
    lengths = np.fromiter(map(len, sequences), np.int64, len(sequences)) + 1
    starts = np.cumsum(lengths) - lengths
    text = " ".join(sequences).translate(_SAME_MASS).encode()
    parts, n_found = [np.empty((0, 2), np.int64)], 0
    for part in _matches(peptides["sequence"].cast(pl.Binary).to_list(), text):
        parts.append(part)
        _check_size(n_found := n_found + len(part))
    peptide, offset = np.vstack(parts).T
    holder = np.searchsorted(starts, offset, "right") - 1
    return pl.DataFrame(
        {
            "sequence_id": peptides["sequence_id"].to_numpy()[peptide],
            "protein_id": numbers[holder].astype(np.uint32),
            "start": (offset - starts[holder]).astype(np.int32),
        }
    )


def _matches(peptides: list[bytes], text: bytes) -> Iterator[Indexes]:
    """Rows of a peptide's number and an offset at which the text has it.

    Automata of a few thousand sorted peptides fit the processor's cache, and together take a third
    of the time of one for all.
    """
    size = max(_PEPTIDES_AT_ONCE, len(peptides) // _MOST_AUTOMATA)
    for first in range(0, len(peptides), size):
        own = peptides[first : first + size]
        automaton = BytesAhoCorasick(own, implementation=Implementation.ContiguousNFA)
        # In parts, since each match is a Python object until it reaches an array. At most one
        # peptide of each length starts at a residue.
        lengths = set(map(len, own))
        step, longest = _MATCHES_AT_ONCE // (len(lengths) + 1), max(lengths)
        for start in range(0, len(text), step):
            part = text[start : start + step + longest]
            matches = automaton.find_matches_as_indexes(part, overlapping=True)
            triples = np.fromiter(chain.from_iterable(matches), np.int64).reshape(-1, 3)
            yield triples[triples[:, 1] < step, :2] + np.array([first, start], np.int64)


def _check_size(n_locations: int) -> None:
    if n_locations > MAX_LOCATIONS:
        raise InputError(
            f"the peptides fit more than {MAX_LOCATIONS:,} places in the FASTA, which is the "
            "limit; leave out peptides of only a few residues, or use a less redundant FASTA"
        )
