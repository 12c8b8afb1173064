"""The trunk's upper layers in torch, as `write_tuned` runs them, and their way into a shipped file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nightfold.language.encoders.checkpoint import read_checkpoint
from nightfold.language.encoders.tuned import SCALE, Passage
from nightfold.language.encoders.weights import Weights
from nightfold.schemas.settings.models import DEFAULT_EMBEDDING_MODEL

_PARTS = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "mix": "attention.output.dense",
    "first_norm": "attention.output.LayerNorm",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
    "second_norm": "output.LayerNorm",
}
_WIDTH, _HEADS = 384, 12
_DROPOUT = 0.07
# Differences are rounded to this many steps each way, which compress to under five bits a weight.
_STEPS = 31


def dropped(rows: Tensor, training: bool) -> Tensor:
    """Dropout with one mask for all tokens of a text. Torch's own draws too many random numbers for a CPU."""
    if not training:
        return rows
    return rows * ((torch.rand(len(rows), 1, rows.shape[-1]) > _DROPOUT) / (1 - _DROPOUT)).to(rows.dtype)


class _Layer(nn.Module):
    def __init__(self, epsilon: float) -> None:
        super().__init__()
        self.query, self.key, self.value, self.mix = (nn.Linear(_WIDTH, _WIDTH) for _ in range(4))
        self.widen, self.narrow = nn.Linear(_WIDTH, 4 * _WIDTH), nn.Linear(4 * _WIDTH, _WIDTH)
        self.first_norm, self.second_norm = nn.LayerNorm(_WIDTH, epsilon), nn.LayerNorm(_WIDTH, epsilon)

    def forward(self, states: Tensor, context: Tensor, mask: Tensor) -> Tensor:
        seen = torch.cat([context, states], 1)
        queries, keys, values = (
            rows.unflatten(2, (_HEADS, -1)).transpose(1, 2)
            for rows in (self.query(states), self.key(seen), self.value(seen))
        )
        # Spelled out: the fused operator's backward pass is slow on short texts.
        with torch.autocast("cpu", enabled=False):
            attention = (queries.float() * queries.shape[-1] ** -0.5 @ keys.float().mT + mask).softmax(-1)
            attended = (attention @ values.float()).transpose(1, 2).flatten(2)
        states = self.first_norm(states + dropped(self.mix(attended), self.training))
        wide = functional.gelu(self.widen(states))
        return self.second_norm(states + dropped(self.narrow(wide), self.training))


class Network(nn.Module):
    def __init__(self, layers: range, segments: int, width: int) -> None:
        super().__init__()
        checkpoint = read_checkpoint(DEFAULT_EMBEDDING_MODEL, "embed")
        self._pretrained, self._numbers = Weights(checkpoint), layers
        self.layers = nn.ModuleList(_Layer(checkpoint.epsilon) for _ in layers)
        self.segments = nn.Parameter(torch.randn(segments, _WIDTH) * 0.02)
        self.head, self.context_head = nn.Linear(_WIDTH, width), nn.Linear(_WIDTH, width)
        for name, parameter in self.named_parameters():
            if name.startswith("layers."):
                parameter.data = torch.from_numpy(self._pretrained[self._bert_name(name)].copy())

    def scores(self, inputs: Sequence[tuple[Passage, Passage]]) -> tuple[Tensor, Tensor]:
        """Padded scores of the contexts' tokens, and of the texts'."""
        (states, own), (context, around) = (self._padded(parts) for parts in zip(*inputs, strict=True))
        mask = torch.where(torch.cat([around, own], 1), 0.0, -1e4)[:, None, None]
        # Three times as fast where the processor has it, and far slower where not.
        with torch.autocast("cpu", enabled=torch.cpu.get_capabilities().get("avx512_bf16", False)):
            for layer in self.layers:
                states = layer(states, context, mask)
        return self.context_head(context), self.head(states.float())

    def _padded(self, passages: Sequence[Passage]) -> tuple[Tensor, Tensor]:
        longest = max(len(passage.states) for passage in passages)
        states = np.zeros((len(passages), longest, _WIDTH), np.float32)
        segments = np.full((len(passages), longest), -1)
        for row, passage in enumerate(passages):
            states[row, : len(passage.states)], segments[row, : len(passage.states)] = passage
        parts = torch.from_numpy(segments)
        marked = torch.from_numpy(states) + functional.embedding(parts.clamp(min=0), self.segments)
        return dropped(marked, self.training), parts >= 0

    def ship(self, path: Path) -> None:
        arrays = {}
        for name, parameter in self.named_parameters():
            tensor = parameter.detach().numpy()
            if name.startswith("layers."):
                name = self._bert_name(name)
                tensor = tensor - self._pretrained[name]
                if tensor.ndim == 2:
                    arrays[name + SCALE] = np.maximum(np.abs(tensor).max(axis=1, keepdims=True), 1e-12) / _STEPS
                    tensor = np.round(tensor / arrays[name + SCALE]).astype(np.int8)
            arrays[name] = tensor
        np.savez_compressed(path, **arrays)

    def load_shipped(self, path: Path) -> None:
        with np.load(path) as arrays:
            for name, parameter in self.named_parameters():
                stored = self._bert_name(name) if name.startswith("layers.") else name
                tensor = arrays[stored] * arrays.get(stored + SCALE, 1)
                base = self._pretrained[stored] if name.startswith("layers.") else 0
                parameter.data = torch.tensor(tensor + base, dtype=torch.float32)

    def _bert_name(self, name: str) -> str:
        _, index, part, kind = name.split(".")
        return f"encoder.layer.{self._numbers[int(index)]}.{_PARTS[part]}.{kind}"
