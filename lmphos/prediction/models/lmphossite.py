"""The `lmphossite` architecture (Pakhrin 2023): a stack for S/T, and one for Y.

Settings: `backbone`, `embedding_width` and `score_column`.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from lmphos.prediction.models.backbones import Backbone, Embedder
from lmphos.prediction.models.card import Model, Weights
from lmphos.prediction.models.network import Dropout
from lmphos.prediction.models.scorer import Runtime
from lmphos.proteins.sites import SiteLayout

WINDOW = 51
SCORE_COLUMN = "balanced_score"
_ALPHABET = "ARNDCQEGHILKMFPSTWYV-"
# The authors' script gives X the code of the padding. It stops at U, O, B, Z and J, which join X.
_CODE_OF_BYTE = np.full(256, _ALPHABET.index("-"), np.uint8)
_CODE_OF_BYTE[list(_ALPHABET.encode())] = np.arange(len(_ALPHABET))
_SITES_AT_ONCE = 2048


def encode_windows(sequences: Sequence[str], size: int = WINDOW) -> NDArray[np.uint8]:
    return _CODE_OF_BYTE[SiteLayout.of(sequences, size // 2, "-").windows(size // 2)]


class Branch(nn.Module):
    """A base model: `features`, then one logit."""

    output: nn.Linear

    def features(self, inputs: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, inputs: Tensor) -> Tensor:
        return self.output(self.features(inputs))[:, 0].float()


class WindowBranch(Branch):
    """As in the published files, which pool after each convolution; the paper names one pooling."""

    def __init__(self, size: int = WINDOW) -> None:
        super().__init__()
        self.embedding = nn.Embedding(23, 21)
        self.first = nn.Conv2d(21, 128, (1, 3))
        self.second = nn.Conv2d(128, 64, (1, 3))
        self.dense = nn.Linear(((size - 2) // 2 - 2) // 2 * 64, 256)
        self.output = nn.Linear(256, 1)
        self.drop, self.drop_dense = Dropout(0.3), Dropout(0.4)

    def features(self, inputs: Tensor) -> Tensor:
        # (site, 1, position, channel) is Keras's order in memory, and the CPU's fastest.
        state = self.embedding(inputs.long())[:, None]
        for convolution in (self.first, self.second):
            state = self.drop(F.relu(convolution(state.permute(0, 3, 1, 2))).permute(0, 2, 3, 1))
            state = F.max_pool2d(state.permute(0, 3, 1, 2), (1, 2)).permute(0, 2, 3, 1)
        return self.drop_dense(F.relu(self.dense(state.flatten(1))))


class LanguageBranch(Branch):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(width, 128)
        self.second = nn.Linear(128, 32)
        self.output = nn.Linear(32, 1)
        self.drop = Dropout(0.4)

    def features(self, inputs: Tensor) -> Tensor:
        return self.drop(F.relu(self.second(self.drop(F.relu(self.first(inputs.float()))))))


class MetaModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(2, 2)
        self.output = nn.Linear(2, 2)

    def forward(self, base_logits: Tensor) -> Tensor:
        """The logit of the two-way softmax, whose column 1 is the positive class."""
        pair = self.output(F.relu(self.hidden(base_logits.sigmoid())))
        return pair[:, 1] - pair[:, 0]


class Stack(nn.Module):
    def __init__(self, window: WindowBranch, language: LanguageBranch, meta: MetaModel) -> None:
        super().__init__()
        self.window, self.language, self.meta = window, language, meta

    @classmethod
    def blank(cls, embedding_width: int) -> "Stack":
        with torch.random.fork_rng(devices=[]):
            return cls(WindowBranch(), LanguageBranch(embedding_width), MetaModel()).eval()

    def forward(self, windows: Tensor, embeddings: Tensor) -> Tensor:
        return self.meta(torch.stack([self.window(windows), self.language(embeddings)], 1))


def store_stacks(stacks: Mapping[str, Stack]) -> Weights:
    weights = nn.ModuleDict(stacks).state_dict()
    return {name: tensor.cpu().numpy() for name, tensor in weights.items()}


class StackScorer:
    batch_residues = 4096

    def __init__(self, model: Model, organism: str, runtime: Runtime) -> None:
        settings = model.card.settings
        self._device = runtime.device
        self._stacks = nn.ModuleDict(
            {group: Stack.blank(settings["embedding_width"]) for group in ("ST", "Y")}
        )
        self._stacks.load_state_dict({k: torch.tensor(v) for k, v in model.weights().items()})
        self._stacks.to(self._device)
        self._embedder = Embedder(Backbone(**settings["backbone"]), runtime, model.folder)
        self._embedder.require_width(settings["embedding_width"])
        self.max_workers = self._embedder.max_workers

    def logits(self, sequences: Sequence[str]) -> NDArray[np.float32]:
        """The stacks run in fp32 at any precision: they cost little beside the backbone."""
        embeddings = self._embedder(sequences)
        windows = torch.from_numpy(encode_windows(sequences)).to(self._device)
        is_y = windows[:, WINDOW // 2] == _ALPHABET.index("Y")
        logits = torch.empty(len(windows), device=self._device)
        for group, chosen in (("ST", ~is_y), ("Y", is_y)):
            for rows in filter(len, chosen.nonzero()[:, 0].split(_SITES_AT_ONCE)):
                logits[rows] = self._stacks[group](windows[rows], embeddings[rows])
        return logits.cpu().numpy()


load = StackScorer
