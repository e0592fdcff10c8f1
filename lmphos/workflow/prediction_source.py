"""Predictions for the proteins that a step needs: from stored tables, or made on demand."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import pyarrow as pa

from lmphos.errors import InputError
from lmphos.files.provenance import describe_input, provenance_of
from lmphos.files.stored import TableSource, as_list, load_table, name_of, paths_among
from lmphos.prediction.lookup import rows_of
from lmphos.prediction.models.catalog import find_model
from lmphos.proteins.proteome import Proteome
from lmphos.schemas.predictions import PREDICTIONS
from lmphos.workflow.model_choice import ModelChoice, ModelOptions, check_model_options

if TYPE_CHECKING:
    from lmphos.prediction.predictor import Predictor

_MODEL_KEYS = ("model", "weights_sha256", "organism")


class PredictionSource:
    """One serves all the steps of a run, so that each protein is predicted once.

    With stored predictions it never predicts, and never imports torch.
    """

    def __init__(
        self,
        proteome: Proteome,
        predictions: "TableSource | Sequence[TableSource] | None" = None,
        **options: Unpack[ModelOptions],
    ) -> None:
        check_model_options(options)
        self.proteome = proteome
        stored = as_list(predictions)
        self.inputs = [describe_input(path) for path in paths_among(stored) if path.is_file()]
        self._choice = None if stored else ModelChoice(proteome.proteins, **options)
        self._predicted: set[str] = set()
        self._rows: pa.Table | None
        self._rows, self._made_by = _load(stored) if stored else (None, {})
        _check_asked_model(self._made_by, options)

    @property
    def provenance(self) -> dict[str, Any]:
        """The model, its weights' hash, the organism and the precision."""
        if self._choice is None:
            return self._made_by
        return self._predictor.provenance | {"organism_reason": self._choice.reason}

    def for_proteins(self, names: Iterable[str]) -> pa.Table:
        """Every row of these proteins of the FASTA, in its order and then by position."""
        proteome = self.proteome
        proteins = [proteome.proteins[i] for i in sorted({proteome.index[n] for n in names})]
        if self._choice is not None:
            new = [protein for protein in proteins if protein.name not in self._predicted]
            tables = [self._rows] if self._rows is not None else []
            self._rows = pa.concat_tables([*tables, self._predictor.table(new)])
            self._predicted.update(protein.name for protein in new)
        return rows_of(self._rows, proteins)

    @cached_property
    def _predictor(self) -> "Predictor":
        assert self._choice is not None
        return self._choice.predictor()


def _load(sources: Sequence[TableSource]) -> tuple[pa.Table, dict[str, Any]]:
    tables = [load_table(source, "predictions", PREDICTIONS) for source in sources]
    records = [provenance_of(table.schema) for table in tables]
    for source, record in zip(sources, records, strict=True):
        if any(record.get(key) != records[0].get(key) for key in _MODEL_KEYS):
            raise InputError(
                f"{name_of(sources[0])} and {name_of(source)} were made by different models or "
                "for different organisms; predict all of them again with one"
            )
    made_by = {key: records[0].get(key) for key in (*_MODEL_KEYS, "precision")}
    rows = pa.concat_tables(tables, promote_options="permissive")
    return rows.replace_schema_metadata(), made_by


def _check_asked_model(made_by: dict[str, Any], options: ModelOptions) -> None:
    """An option that stored predictions contradict would otherwise be ignored in silence."""
    organism, model = options.get("organism"), options.get("model")
    if organism and made_by.get("organism") not in (None, organism):
        raise InputError(f"the predictions are for {made_by['organism']}, not for {organism}")
    weights = made_by.get("weights_sha256")
    if model and weights and weights != find_model(model).card.weights_sha256:
        raise InputError(f"the predictions were made by {made_by['model']}, not by --model {model}")
