"""The network of `compact` and `esm2`.

A narrow stack of dilated convolutions reads every residue. A wide one then runs along the S, T and
Y alone, a sixth of the rows, which makes width and long reach cheap. Language-model embeddings,
where a model has them, enter at that second stage.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lmphos.prediction.models.packing import (
    GAP_TOKEN,
    N_FEATURES,
    N_TOKENS,
    RESIDUE_GAP,
    SITE_GAP,
    WINDOW_FLANK,
    Packed,
)

_TOKEN_WIDTH = 16


@dataclass(frozen=True)
class NetworkShape:
    n_outputs: int
    residue_width: int = 96
    residue_dilations: tuple[int, ...] = (1, 2, 4, 8, 16)
    site_width: int = 192
    site_dilations: tuple[int, ...] = (1, 2, 4, 8)
    embedding_width: int = 0

    def __post_init__(self) -> None:
        if max(self.residue_dilations, default=0) > RESIDUE_GAP:
            raise ValueError(f"residue dilations may not exceed {RESIDUE_GAP}")
        if max(self.site_dilations, default=0) > SITE_GAP:
            raise ValueError(f"site dilations may not exceed {SITE_GAP}")


class Convolution(nn.Linear):
    """A convolution along rows that computes in its input's precision.

    Dense layers use it too, with a kernel of 1: on CPUs that are not Intel's, torch's convolutions
    are twice as fast in fp32 as its matrix products.
    """

    def __init__(self, inputs: int, outputs: int, kernel: int = 1, dilation: int = 1) -> None:
        super().__init__(inputs * kernel, outputs)
        self.kernel, self.dilation = kernel, dilation

    def forward(self, rows: Tensor, gap: int = RESIDUE_GAP) -> Tensor:
        weight = self.weight.to(rows.dtype).view(self.out_features, 1, self.kernel, -1)
        flank = self.kernel // 2
        if self.dilation > gap:
            # No protein of this batch is long enough for the outer taps to fall inside it.
            weight, flank = weight[:, :, flank : flank + 1].contiguous(), 0
        result = F.conv2d(
            rows[None, None].permute(0, 3, 1, 2),
            weight.permute(0, 3, 1, 2),
            self.bias.to(rows.dtype),
            padding=(0, self.dilation * flank),
            dilation=(1, self.dilation),
        )
        return result.permute(0, 2, 3, 1).reshape(len(rows), -1)


class Dropout(nn.Module):
    """Dropout from one random byte for each value: torch's own would double a CPU training step."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.cutoff = round(rate * 256)

    def forward(self, rows: Tensor) -> Tensor:
        if not (self.training and self.cutoff):
            return rows
        words = torch.empty(-(-rows.numel() // 8), dtype=torch.int64, device=rows.device)
        noise = words.random_(-(2**63), None).view(torch.uint8)[: rows.numel()].view(rows.shape)
        kept = noise.to(rows.dtype).ge_(self.cutoff)
        return rows * kept.mul_(256 / (256 - self.cutoff))


class Block(nn.Module):
    def __init__(self, width: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.mix = Convolution(width, width, 3, dilation)
        self.drop = Dropout(dropout)
        self.out = Convolution(width, width)

    def forward(self, state: Tensor, present: Tensor, gap: int) -> Tensor:
        return state + self.out(self.drop(F.gelu(self.mix(_normalized(state) * present, gap))))


class SiteNetwork(nn.Module):
    """Packed proteins in, one row of logits for each site out."""

    def __init__(self, shape: NetworkShape, dropout: float = 0.0) -> None:
        super().__init__()
        self.shape = shape
        narrow, wide = shape.residue_width, shape.site_width
        window_width = _TOKEN_WIDTH * (2 * WINDOW_FLANK + 1)
        self.token_vectors = nn.Parameter(torch.randn(N_TOKENS, _TOKEN_WIDTH))
        self.stem = Convolution(_TOKEN_WIDTH, narrow, 9)
        self.residue_blocks = nn.ModuleList(
            Block(narrow, dilation, dropout / 2) for dilation in shape.residue_dilations
        )
        self.site_input = Convolution(narrow + window_width + N_FEATURES, wide)
        self.protein_input = nn.Linear(2 * narrow, wide)
        if shape.embedding_width:
            self.embedding_input = Convolution(shape.embedding_width, wide)
        self.site_blocks = nn.ModuleList(
            Block(wide, dilation, dropout) for dilation in shape.site_dilations
        )
        self.site_mean = nn.Linear(wide, wide)
        self.drop = Dropout(dropout)
        self.hidden = Convolution(wide, wide)
        # One logit more than the outputs, added to each: organisms with few labels lean on it.
        self.output = nn.Linear(wide, shape.n_outputs + 1)

    def forward(
        self, packed: Packed, dtype: torch.dtype, embeddings: Tensor | None = None
    ) -> Tensor:
        state, summaries = self._read_residues(packed, dtype)
        state = state + self.protein_input(summaries).to(dtype)[packed.protein_of_row]
        if self.shape.embedding_width:
            assert embeddings is not None
            on_track = state.new_zeros(len(state), embeddings.shape[1])
            on_track[packed.site_rows] = embeddings.to(dtype)
            state = state + self.embedding_input(self.drop(on_track))

        present = state.new_zeros(len(state), 1).index_fill_(0, packed.site_rows, 1)
        for index, block in enumerate(self.site_blocks):
            if index == len(self.site_blocks) // 2:
                means = _span_means(_normalized(state), packed.site_bounds)
                state = state + self.site_mean(means).to(dtype)[packed.protein_of_row]
            state = block(state, present, packed.site_gap)
        hidden = self.drop(F.gelu(self.hidden(_normalized(state))))
        logits = self.output(hidden.index_select(0, packed.site_rows).float())
        return logits[:, :1] + logits[:, 1:]

    def _read_residues(self, packed: Packed, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """The first state of the site track, and a summary of each protein."""
        # Gaps read as zeros, like the padding that a convolution adds at the ends of the track.
        present = (packed.tokens != GAP_TOKEN).to(dtype)[:, None]
        letters = self.token_vectors.index_select(0, packed.tokens).to(dtype) * present
        state = self.stem(letters)
        for block in self.residue_blocks:
            state = block(state, present, packed.residue_gap)
        state = _normalized(state)

        flank = torch.arange(-WINDOW_FLANK, WINDOW_FLANK + 1, device=letters.device)
        window_rows = (packed.residue_of_row[:, None] + flank).flatten()
        windows = letters.index_select(0, window_rows).view(len(packed.residue_of_row), -1)
        at_sites = self.drop(state.index_select(0, packed.residue_of_row))
        first = self.site_input(torch.cat([at_sites, windows, packed.features.to(dtype)], 1))
        return first, self.drop(_span_means(state, packed.residue_bounds))


def _normalized(state: Tensor) -> Tensor:
    return F.layer_norm(state, state.shape[-1:])


def _span_means(rows: Tensor, bounds: Tensor) -> Tensor:
    """For each row of `bounds`, the fp32 means from its first bound to each later one, joined."""
    every_row = torch.arange(len(rows), device=rows.device)
    sums = F.embedding_bag(every_row, rows.float(), F.pad(bounds.flatten(), (1, 0)), mode="sum")
    # The first span, and each protein's last, is a gap.
    sums = sums[1:].view(*bounds.shape, -1)[:, :-1].cumsum(1)
    sizes = (bounds[:, 1:] - bounds[:, :1]).clamp(min=1)
    return (sums / sizes[:, :, None]).flatten(1)
