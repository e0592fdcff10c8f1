"""The PSM table: one row for each match, whatever the format that it came from."""

import pyarrow as pa

CANDIDATE = pa.struct(
    [
        ("offset", pa.int32()),  # 1-based within `peptide`, like every position
        ("probability", pa.float64()),  # the engine's, as a fraction; null where it gave none
        ("assigned", pa.bool_()),
        ("score", pa.float64()),  # a site's Ascore or score difference; never a probability
    ]
)

# What an intensity is of: a precursor's peak, one spectrum's reporter ion, or several spectra's sum
PEAK, SPECTRUM, SPECTRA = "peak", "spectrum", "spectra"

FURTHER_INTENSITY = pa.struct(
    [
        ("channel", pa.string()),
        ("intensity", pa.float64()),  # null where the channel has none
        ("kind", pa.string()),
        # With a `run`, the value is of the PSM's peptidoform there. Without, it is the PSM's own,
        # and has a `sample` only where the engine names one for the channel.
        ("run", pa.string()),
        ("sample", pa.string()),
        ("charge", pa.int32()),
        ("transferred", pa.bool_()),  # null where the file does not say
    ]
)

PSMS = pa.schema(
    [
        ("source", pa.string()),
        ("source_row", pa.int64()),
        ("run", pa.string()),
        ("spectrum", pa.string()),
        ("charge", pa.int32()),
        ("retention_time", pa.float64()),  # seconds
        ("peptide", pa.string()),
        ("peptidoform", pa.string()),
        ("proteins", pa.list_(pa.string())),
        ("n_phosphates", pa.int32()),  # on S, T and Y
        ("candidates", pa.list_(CANDIDATE)),
        # probability, placement (one number for all its phosphates), flr, ascore, score (any
        # other), alternatives (places with no numbers), or null where no localizer ran
        ("localization_kind", pa.string()),
        ("false_localization_rate", pa.float64()),
        ("is_decoy", pa.bool_()),
        ("is_contaminant", pa.bool_()),
        ("accepted", pa.bool_()),
        # Why the row is not accepted whatever its score: lower_rank, repeated_spectrum, ...
        ("set_aside", pa.string()),
        ("engine_score", pa.float64()),
        ("engine_q_value", pa.float64()),
        ("engine_pep", pa.float64()),  # posterior error probability
        ("features", pa.map_(pa.string(), pa.float64())),
        ("score", pa.float64()),
        ("q_value", pa.float64()),
        ("prior", pa.float64()),
        ("rescored_peptidoform", pa.string()),
        ("moved", pa.bool_()),
        # Its residues besides S, T and Y on which the search allowed a phosphate, such as H
        ("n_other_places", pa.int32()),
        # The engine's razor, leading or master protein; several have `;` between them
        ("leading_protein", pa.string()),
        ("sample", pa.string()),  # the engine's own, such as MaxQuant's `Experiment`
        ("intensity", pa.float64()),  # of the precursor's peak, in a run with no channels
        ("further_intensities", pa.list_(FURTHER_INTENSITY)),
    ]
)
