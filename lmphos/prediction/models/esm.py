"""The ESM-2 encoder, for inference only.

Written out here because `transformers` takes seconds to import, cannot stop at an inner layer and
keeps three projections where one will do. The tests hold it to the `transformers` numbers.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional as F

# ESM-2 was trained with 12% of its tokens zeroed, and scales unmasked input to match.
_TOKEN_DROPOUT_SCALE = 1 - 0.15 * 0.8
_ROTARY_BASE = 10_000.0
# Few distinct shapes let the matrix kernels be reused.
_LENGTH_STEP = 16


class EsmEncoder:
    """Hidden states of chosen layers. Layers above the highest of them are never loaded."""

    first_residue = 1  # after <cls>
    max_workers: int | None = None

    def __init__(
        self, folder: Path, layers: Sequence[int], device: torch.device, dtype: torch.dtype
    ) -> None:
        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        self.layers = list(layers)
        self.width: int = config["hidden_size"]
        self._depth: int = config["num_hidden_layers"]
        self._heads: int = config["num_attention_heads"]
        self._epsilon: float = config["layer_norm_eps"]
        self._device = device

        vocabulary = (folder / "vocab.txt").read_text(encoding="utf-8").split()
        self._cls, self._eos, self._pad = map(vocabulary.index, ("<cls>", "<eos>", "<pad>"))
        self._token_of_byte = np.full(256, vocabulary.index("X"))
        for token, letter in enumerate(vocabulary):
            if letter.isalpha():
                self._token_of_byte[ord(letter)] = token

        with safe_open(folder / "model.safetensors", "pt") as stored:
            names = {_plain_name(name): name for name in stored.keys()}  # noqa: SIM118

            def affine(*modules: str) -> tuple[Tensor, Tensor]:
                weight, bias = (
                    torch.cat([stored.get_tensor(names[f"{module}.{part}"]) for module in modules])
                    for part in ("weight", "bias")
                )
                return weight.to(device, dtype), bias.to(device, dtype)

            scale = _TOKEN_DROPOUT_SCALE if config["token_dropout"] else 1.0
            embedding = stored.get_tensor(names["embeddings.word_embeddings.weight"])
            self._embedding = (embedding * scale).to(device, dtype)
            self._last_norm = affine("encoder.emb_layer_norm_after")
            self._blocks = [
                {
                    "attention_norm": affine(f"{block}.attention.LayerNorm"),
                    "qkv": affine(
                        *(f"{block}.attention.self.{part}" for part in ("query", "key", "value"))
                    ),
                    "attention_out": affine(f"{block}.attention.output.dense"),
                    "feed_norm": affine(f"{block}.LayerNorm"),
                    "feed_in": affine(f"{block}.intermediate.dense"),
                    "feed_out": affine(f"{block}.output.dense"),
                }
                for block in (f"encoder.layer.{index}" for index in range(max(layers)))
            ]
        # Scaling the queries here saves a pass over every attention score.
        for block in self._blocks:
            for tensor in block["qkv"]:
                tensor[: self.width] *= (self.width // self._heads) ** -0.5

    def __call__(self, sequences: Sequence[str]) -> list[Tensor]:
        """One (sequence, token, width) tensor for each chosen layer, as `transformers` has it."""
        tokens = self._tokenize(sequences)
        lengths = [len(sequence) + 2 for sequence in sequences]
        visible = (tokens != self._pad)[:, None, None, :]
        state = F.embedding(tokens, self._embedding)
        cos, sin = self._rotation(tokens.shape[1], state.dtype)
        kept = {}
        for depth, block in enumerate(self._blocks, start=1):
            qkv = F.linear(self._norm(state, block["attention_norm"]), *block["qkv"])
            query_key, value = qkv.split([2 * self.width, self.width], dim=-1)
            swapped = query_key.unflatten(-1, (2 * self._heads, 2, -1)).flip(-2).flatten(-3)
            query, key = swapped.mul_(sin).addcmul_(query_key, cos).chunk(2, dim=-1)
            query, key, value = map(self._by_head, (query, key, value))
            attended = _attend(query, key, value, visible, lengths)
            state = state + F.linear(attended.transpose(1, 2).flatten(2), *block["attention_out"])
            inner = F.gelu(F.linear(self._norm(state, block["feed_norm"]), *block["feed_in"]))
            state += F.linear(inner, *block["feed_out"])
            if depth in self.layers:
                kept[depth] = self._norm(state, self._last_norm) if depth == self._depth else state
        return [kept[layer] for layer in self.layers]

    def _norm(self, state: Tensor, affine: tuple[Tensor, Tensor]) -> Tensor:
        return F.layer_norm(state, (self.width,), *affine, self._epsilon)

    def _by_head(self, state: Tensor) -> Tensor:
        return state.unflatten(-1, (self._heads, -1)).transpose(1, 2)

    def _tokenize(self, sequences: Sequence[str]) -> Tensor:
        length = -(-(max(map(len, sequences)) + 2) // _LENGTH_STEP) * _LENGTH_STEP
        tokens = np.full((len(sequences), length), self._pad)
        for row, sequence in zip(tokens, sequences, strict=True):
            row[0], row[len(sequence) + 1] = self._cls, self._eos
            row[1 : len(sequence) + 1] = self._token_of_byte[
                np.frombuffer(sequence.encode(), np.uint8)
            ]
        return torch.from_numpy(tokens).to(self._device, non_blocking=True)

    def _rotation(self, length: int, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """Rotary factors, laid out over all query and key heads for a single product."""
        head_width = self.width // self._heads
        steps = torch.arange(0, head_width, 2, device=self._device) / head_width
        angles = torch.outer(torch.arange(length, device=self._device), _ROTARY_BASE**-steps)
        cos, sin = angles.cos().to(dtype), angles.sin().to(dtype)
        return cos.repeat(1, 4 * self._heads), torch.cat([-sin, sin], 1).repeat(1, 2 * self._heads)


def _plain_name(name: str) -> str:
    """`transformers` saves the weights of a layer norm under either of two names."""
    return name.removeprefix("esm.").replace(".gamma", ".weight").replace(".beta", ".bias")


def _attend(
    query: Tensor, key: Tensor, value: Tensor, visible: Tensor, lengths: list[int]
) -> Tensor:
    if query.is_cuda or query.dtype == torch.float32:
        return F.scaled_dot_product_attention(query, key, value, visible, scale=1.0)
    # In bf16 on a CPU, with heads this narrow, the fused kernel takes 1.7 times as long.
    scores = query @ key.transpose(2, 3)
    for row, length in zip(scores, lengths, strict=True):
        row[..., length:] = -torch.inf
    return scores.softmax(-1) @ value
