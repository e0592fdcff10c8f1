"""The ProtT5 encoder, through `transformers`."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from lmphos.errors import ModelError

_RARE_TO_UNKNOWN = str.maketrans("UZOBJ", "XXXXX")


class T5Encoder:
    first_residue = 0  # T5 has no start token
    max_workers: int | None = 1  # one long protein takes gigabytes, so cores share each batch

    def __init__(
        self, folder: Path, layers: Sequence[int], device: torch.device, dtype: torch.dtype
    ) -> None:
        try:
            from sentencepiece import SentencePieceProcessor
            from transformers import T5EncoderModel
        except ImportError as error:
            raise ModelError(
                "ProtT5 needs an extra: run `pip install '.[prott5]'` in the lmphos folder"
            ) from error
        self.layers = list(layers)
        self._device = device
        self._tokenizer = SentencePieceProcessor(model_file=str(folder / "spiece.model"))
        model, report = T5EncoderModel.from_pretrained(
            folder, dtype=dtype, output_loading_info=True
        )
        if report["missing_keys"]:
            # `transformers` would go on with random weights in their place.
            raise ModelError(f"the backbone in {folder} lacks {min(report['missing_keys'])}")
        self._model = model.to(device).eval()
        self.width: int = model.config.d_model

    def __call__(self, sequences: Sequence[str]) -> list[Tensor]:
        """One (sequence, token, width) tensor for each chosen layer."""
        spaced = [" ".join(sequence.translate(_RARE_TO_UNKNOWN)) for sequence in sequences]
        encoded = self._tokenizer.encode(spaced, add_eos=True, num_threads=1)
        lengths = torch.tensor([len(sequence) + 1 for sequence in sequences])
        if [len(row) for row in encoded] != lengths.tolist():
            raise ModelError("the backbone's tokenizer does not give one token for each residue")
        tokens = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, encoded)), batch_first=True)
        visible = torch.arange(tokens.shape[1]) < lengths[:, None]
        inner = self.layers != [self._model.config.num_layers]
        output = self._model(
            tokens.to(self._device), visible.to(self._device), output_hidden_states=inner
        )
        return [output.hidden_states[n] for n in self.layers] if inner else [output[0]]
