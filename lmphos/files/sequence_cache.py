"""Arrays kept on disk by sequence, for later runs and for jobs side by side.

Each is a file of its own that appears by a rename. That needs no lock, so it is also safe on the
network file systems of clusters.
"""

import hashlib
import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lmphos.files.atomic import atomic

_CHECK_BYTES = 4


class SequenceCache:
    def __init__(self, folder: Path, identity: Any, dtype: DTypeLike) -> None:
        """`identity` is everything but the sequence that the numbers depend on."""
        key = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
        self._folder, self._dtype = folder / key[:24], dtype

    def __contains__(self, sequence: str) -> bool:
        return self._path(sequence).exists()

    def get(self, sequence: str) -> NDArray | None:
        """A flat array. None if the entry is missing or damaged, so that it is computed again."""
        try:
            data = memoryview(self._path(sequence).read_bytes())
        except FileNotFoundError:
            return None
        body = data[_CHECK_BYTES:]
        return np.frombuffer(body, self._dtype) if data[:_CHECK_BYTES] == _check(body) else None

    def put(self, sequence: str, values: NDArray) -> None:
        body = values.astype(self._dtype, copy=False).tobytes()
        with atomic(self._path(sequence)) as partial:
            partial.write_bytes(_check(body) + body)

    def _path(self, sequence: str) -> Path:
        digest = hashlib.sha256(sequence.encode()).hexdigest()
        return self._folder / digest[:2] / digest[2:40]


def _check(body: bytes | memoryview) -> bytes:
    return zlib.crc32(body, 1).to_bytes(_CHECK_BYTES)
