"""A checkpoint's tensors under BERT's names, and their rounding to 8 bits."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from nightfold.language.encoders.base import Vectors
from nightfold.language.encoders.checkpoint import Checkpoint, unsupported

Quantized = tuple[NDArray[np.int8], Vectors]

BACKBONES = ("bert.", "roberta.", "distilbert.")
BERT_NAMES = {
    "transformer.layer": "encoder.layer",
    "attention.q_lin": "attention.self.query",
    "attention.k_lin": "attention.self.key",
    "attention.v_lin": "attention.self.value",
    "attention.out_lin": "attention.output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    "ffn.lin1": "intermediate.dense",
    "ffn.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
    "classifier.dense": "pooler.dense",
    "classifier.out_proj": "classifier",
    "LayerNorm.gamma": "LayerNorm.weight",
    "LayerNorm.beta": "LayerNorm.bias",
}
ROWS_AT_ONCE = 8192


class Weights:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._keys: dict[str, str] = {_bert_name(key): key for key in list(self._open().keys())}

    def __contains__(self, name: str) -> bool:
        return name in self._keys

    def __getitem__(self, name: str) -> Vectors:
        return np.asarray(self._open().get_tensor(self._key(name)), np.float32)

    def pair(self, module: str) -> tuple[Vectors, Vectors]:
        return self[f"{module}.weight"], self[f"{module}.bias"]

    def quantized_table(self, name: str) -> Quantized:
        """A lookup table with a scale for each row, read in parts since it can be most of the model."""
        key = self._key(name)
        rows, width = self._open().get_slice(key).get_shape()
        table, scales = np.empty((rows, width), np.int8), np.empty((rows, 1), np.float32)
        for start in range(0, rows, ROWS_AT_ONCE):
            span = slice(start, min(start + ROWS_AT_ONCE, rows))
            part = np.asarray(self._open().get_slice(key)[span], np.float32)
            scales[span] = np.maximum(np.abs(part).max(axis=1, keepdims=True), 1e-12) / 127
            table[span] = np.round(part / scales[span])
        return table, scales

    def _key(self, name: str) -> str:
        if name not in self._keys:
            raise unsupported(self._checkpoint.name, f"it has no tensor {name}")
        return self._keys[name]

    def _open(self) -> Any:
        # Opened for each read: the file is mapped, and every page read stays resident until it is closed.
        return safe_open(self._checkpoint.weights, "np")


class TunedWeights(Weights):
    """A checkpoint with differences added to its tensors, and some tensors of its own."""

    def __init__(self, checkpoint: Checkpoint, differences: Mapping[str, Vectors]) -> None:
        super().__init__(checkpoint)
        self._differences = differences

    def __getitem__(self, name: str) -> Vectors:
        if name not in self._differences:
            return super().__getitem__(name)
        return super().__getitem__(name) + self._differences[name] if name in self else self._differences[name]


def quantized_matrix(matrix: Vectors) -> Quantized:
    """An inputs-by-outputs matrix with a scale for each output.

    Without VNNI, x86 adds the products of two neighbouring inputs in 16 bits. So the scale keeps the sum of each such
    pair of weights within 8 bits, which cannot overflow and is finer than rounding every weight to 7.
    """
    pairs = matrix.reshape(-1, 2, matrix.shape[1])
    largest = np.maximum(np.abs(pairs.sum(axis=1)).max(axis=0), np.abs(matrix).max(axis=0))
    scales = np.maximum(largest, 1e-12) / 127
    return np.round(matrix / scales).astype(np.int8), scales


def _bert_name(key: str) -> str:
    for backbone in BACKBONES:
        key = key.removeprefix(backbone)
    for theirs, ours in BERT_NAMES.items():
        key = key.replace(theirs, ours)
    return key
