"""A small classifier on the embedding: is a sentence worth keeping, and as what?

Weights for the usual models ship in `heads.json`, written by `training/train_heads.py`. For any other model they are
fitted from the same examples on first use.
"""

import json
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from nightfold.language.encoders.base import Encoder, Vectors
from nightfold.schemas.claims import MemoryType

TYPES: tuple[MemoryType, ...] = "user_profile", "user_preference", "user_event", "task_result", "domain_knowledge"
# A home and an employer have more wordings than a lexicon can list. A remark tells how something is just now.
LABELS = (*TYPES, "residence", "employer", "remark", "chat", "task")

_STEPS = 300
_PENALTY = 0.002


class Verdict(NamedTuple):
    worth: float
    """The probability that the sentence is a fact to keep."""
    type: MemoryType
    chances: dict[str, float]
    """Of each label."""


def examples() -> list[tuple[str, str]]:
    """The model-labelled (label, sentence) pairs."""
    found, label = [], ""
    for line in (files(__package__) / "examples.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            label = line.strip("[]")
        elif line and not line.startswith("#"):
            found += [(label, sentence.strip()) for sentence in line.split("|")]
    return found


def fit(vectors: Vectors, labels: Sequence[str]) -> Vectors:
    """Softmax regression. The last row of the result is the bias."""
    centre = vectors.mean(axis=0)
    # Models differ widely in how far their vectors spread; one penalty fits them all once that is evened out.
    spread = float(np.linalg.norm(vectors - centre, axis=1).mean()) / 3 or 1.0
    inputs = np.column_stack([(vectors - centre) / spread, np.ones(len(vectors), np.float32)])
    targets = np.array([[label == name for name in LABELS] for label in labels], np.float32)
    weights = np.zeros((inputs.shape[1], len(LABELS)), np.float32)
    velocity = np.zeros_like(weights)
    for _ in range(_STEPS):
        velocity = 0.9 * velocity - inputs.T @ (_softmax(inputs @ weights) - targets) / len(inputs) - _PENALTY * weights
        weights += velocity
    slopes = weights[:-1] / spread
    return np.vstack([slopes, weights[-1] - centre @ slopes]).astype(np.float32)


def judge(weights: Vectors, vectors: Vectors) -> list[Verdict]:
    verdicts = []
    for row in _softmax(vectors @ weights[:-1] + weights[-1]).tolist():
        chances = dict(zip(LABELS, row, strict=True))
        types = {name: chances[name] for name in TYPES}
        types["user_profile"] += chances["residence"] + chances["employer"]
        verdicts.append(
            Verdict(sum(types.values()) + chances["remark"] / 2, max(types, key=types.__getitem__), chances)
        )
    return verdicts


def weights_for(encoder: Encoder) -> Vectors:
    if encoder.name not in _weights:
        weights = shipped().get(encoder.name)
        _weights[encoder.name] = train(encoder) if weights is None else weights
    return _weights[encoder.name]


def shipped() -> dict[str, Vectors]:
    """The weights by model, but for any that were fitted to other labels."""
    stored = json.loads((files(__package__) / "heads.json").read_text(encoding="utf-8"))
    return {model: np.array(rows, np.float32) for model, rows in stored.items() if len(rows[0]) == len(LABELS)}


def train(encoder: Encoder) -> Vectors:
    labels, sentences = zip(*examples(), strict=True)
    return fit(encoder.passages(sentences), labels)


def _softmax(scores: Vectors) -> Vectors:
    raised = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares: Vectors = raised / raised.sum(axis=1, keepdims=True)
    return shares


_weights: dict[str, Vectors] = {}
