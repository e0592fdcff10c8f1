"""Every intensity of a phosphopeptide in a PSM table, as one flat table."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Indexes, encode, flags_of, numbers_of, ranks_of
from lmphos.columns.frames import is_among
from lmphos.columns.ragged import owners_in
from lmphos.errors import InputError
from lmphos.quantities.channels import LABELS, LIGHT, channel_key
from lmphos.quantities.features import Measurement
from lmphos.quantities.peptidoforms import Peptidoforms
from lmphos.schemas.psms import PEAK, SPECTRA, SPECTRUM

# How firmly an intensity belongs to its peptidoform. A repeat may have one that its twin lacks.
REJECTED, REPEATED_PEAK, TRANSFERRED, REPEATED_SPECTRUM, ACCEPTED = range(5)
_KINDS = pl.Enum([PEAK, SPECTRUM, SPECTRA])  # each gives way to the next


@dataclass(frozen=True)
class IntensityRows:
    """`rows` has the PSM's `row`, `form`, `charge`, `standing` and `certainty`; the numbers of the
    `run` and the `measurement`; and `intensity`, `kind`, `transferred` and `is_of_another_run`.
    """

    rows: pl.DataFrame
    measurements: list[Measurement]

    @classmethod
    def of(cls, psms: pa.Table, forms: Peptidoforms, fdr: float) -> "IntensityRows":
        runs, channels = _Numbering(), _Numbering()
        channels.of_names([None, *LABELS])
        matches = pl.DataFrame(
            {
                "form": forms.placed.astype(np.int32),
                "charge": psms["charge"].fill_null(0),
                "standing": _standing(psms, fdr),
                "certainty": forms.certainty.astype(np.float32),
                "run": runs.of_runs(pc.coalesce(psms["run"], psms["source"]), psms["sample"]),
                "channel": (forms.label + 1).astype(np.int32),
            }
        ).with_row_index("row")
        is_entered = (pl.col("standing") > REJECTED) & (pl.col("form") >= 0)
        own = matches.with_columns(
            intensity=numbers_of(psms["intensity"]),
            kind=pl.lit(PEAK, _KINDS),
            transferred=False,
            is_of_another_run=False,
        )
        own = own.filter(is_entered, pl.col("intensity").is_not_nan())
        further = _further(psms["further_intensities"], matches, forms, runs, channels)
        rows = pl.concat([own, further.filter(is_entered).select(own.columns)])

        names = list(channels.numbers)
        used = [names[number] for number in rows["channel"].unique()]
        # Beside a heavy channel the unlabelled one is light, and one channel alone is none.
        light = LIGHT if set(used) & set(LABELS) else None
        renamed = [None if len(used) == 1 else name or light for name in names]
        channel = channels.of_names(renamed)[rows["channel"].to_numpy()]
        run = rows["run"].to_numpy().astype(np.int64)
        keys = run * len(names) + channel
        # Labels show only in the PSMs that have them, and a run has them all even so.
        labels = [
            names.index(name) for name in LABELS if name in {renamed[names.index(n)] for n in used}
        ]
        if labels:
            labelled = np.flatnonzero(np.bincount(run, np.isin(channel, labels)))
            keys = np.r_[keys, (labelled[:, None] * len(names) + labels).ravel()]
        measurement, pairs = ranks_of(keys)
        run_names = list(runs.numbers)
        samples = _named_after_samples(psms["further_intensities"])
        measurements = []
        for number, place in zip(*np.divmod(pairs, len(names)), strict=True):
            (name, sample), key = run_names[number], names[place]
            measurements.append(Measurement(name, key, sample, known_as=samples.get(key)))
        rows = rows.drop("channel").with_columns(measurement=measurement[: len(rows)])
        return cls(rows.filter(pl.col("intensity").fill_nan(0) > 0), measurements)


class _Numbering:
    def __init__(self) -> None:
        self.numbers: dict = {}

    def of_names(self, names: list) -> Indexes:
        numbers = [self.numbers.setdefault(name, len(self.numbers)) for name in names]
        return np.array(numbers, np.int32)

    def of_runs(self, runs: pa.ChunkedArray, samples: pa.ChunkedArray) -> Indexes:
        """A run is a name and the engine's sample, which a table may give in place of a name."""
        run, run_names = encode(runs)
        if samples.null_count == len(samples):
            return self.of_names([(name, None) for name in run_names.to_pylist()])[run]
        sample, sample_names = encode(samples)
        pair, pairs = ranks_of(run * len(sample_names) + sample)
        run, sample = np.divmod(pairs, len(sample_names))
        names = run_names.take(run).to_pylist(), sample_names.take(sample).to_pylist()
        return self.of_names(list(zip(*names, strict=True)))[pair]


def _named_after_samples(lists: pa.ChunkedArray) -> dict[str | None, str]:
    """The sample of each channel's key, where the engine names one."""
    runs, samples = (pc.struct_field(pc.list_flatten(lists), name) for name in ("run", "sample"))
    names = samples.filter(runs.is_null()).unique().drop_null().to_pylist()
    return {channel_key(name): name for name in names}


def _standing(psms: pa.Table, fdr: float) -> np.ndarray:
    standing = np.where(flags_of(psms["accepted"]), ACCEPTED, REJECTED).astype(np.int8)
    if psms["set_aside"].null_count < len(psms):
        fails = flags_of(psms["is_decoy"]) | flags_of(psms["is_contaminant"])
        fails |= numbers_of(psms["q_value"]) > fdr
        for reason, own in (
            ("repeated_peak", REPEATED_PEAK),
            ("repeated_spectrum", REPEATED_SPECTRUM),
        ):
            standing[flags_of(pc.equal(psms["set_aside"], reason)) & ~fails] = own
    return standing


def _further(
    lists: pa.ChunkedArray,
    matches: pl.DataFrame,
    forms: Peptidoforms,
    runs: _Numbering,
    channels: _Numbering,
) -> pl.DataFrame:
    """The `further_intensities`, each with the columns of the PSM that holds it, or its own."""
    entries, owners = pa.Table.from_struct_array(pc.list_flatten(lists)), owners_in(lists)
    channel, names = encode(entries["channel"])
    keys = list(map(channel_key, names.to_pylist()))
    kind, kinds = encode(entries["kind"])
    intensity = numbers_of(entries["intensity"])
    if set(kinds.to_pylist()) - set(_KINDS.categories) or (intensity < 0).any():
        raise InputError("the PSM table's `further_intensities` are damaged")
    is_elsewhere, written = pl.Series(entries["run"].is_valid()), forms.written[owners]
    rows = matches[owners]

    def own_or(name: str, other: pl.Series | np.ndarray | int) -> pl.Expr:
        return pl.when(is_elsewhere).then(other).otherwise(name).cast(rows[name].dtype).alias(name)

    is_label = np.array([key in LABELS for key in keys], bool)[channel]
    is_label &= flags_of(entries["sample"].is_null())
    own_channel = pl.lit(pl.Series(channels.of_names(keys)[channel]))
    kind_of_entry = pl.lit(pl.Series(kinds.to_pylist(), dtype=_KINDS)[kind])
    rows = rows.with_columns(
        channel=pl.when(own_channel > 0).then(own_channel).otherwise("channel"),
        intensity=intensity,
        # A label is told by the precursor, whichever spectrum the file lists it with.
        kind=pl.when(pl.Series(is_label) & ~is_elsewhere)
        .then(pl.lit(PEAK, _KINDS))
        .otherwise(kind_of_entry),
        transferred=pl.when(is_elsewhere).then(pl.Series(entries["transferred"])).otherwise(False),
        is_of_another_run=is_elsewhere,
    )
    if not is_elsewhere.any():
        return rows
    rows = rows.with_columns(
        own_or("run", runs.of_runs(entries["run"], entries["sample"])),
        own_or("charge", pl.Series(entries["charge"].fill_null(0))),
        # The host's localizer speaks only where no PSM bears out the peptidoform as written.
        own_or("form", np.where(forms.is_quantified[written], written, forms.placed[owners])),
        own_or("standing", TRANSFERRED),
        own_or("certainty", 0),
    )
    if not rows["transferred"].has_nulls():
        return rows
    # Where the file does not say, a run's PSMs do, if it has any.
    identified = matches.filter(pl.col("standing") == ACCEPTED)
    is_transfer = pl.when(is_among(rows, identified, ["run"])).then(
        ~is_among(rows, identified, ["run", "form"])
    )
    return rows.with_columns(transferred=pl.coalesce("transferred", is_transfer))
