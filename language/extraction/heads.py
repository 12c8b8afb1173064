"""Two small classifiers on the embedding: as what is a sentence to be kept, and is it worth keeping at all?

Weights for the usual models are written by `training/train_heads.py`. For any other model they are
fitted on first use, from the few hundred sentences in `examples.txt` alone.
"""

from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from nightfold.language.encoders.base import Encoder, Vectors
from nightfold.language.extraction.weights import shipped
from nightfold.schemas.claims import MemoryType

TYPES: tuple[MemoryType, ...] = "user_profile", "user_preference", "user_event", "task_result", "domain_knowledge"
# A home and an employer have more wordings than a lexicon can list. A remark tells how something is just now.
LABELS = (*TYPES, "residence", "employer", "remark", "chat", "task")

_WORTH = {"remark": (0.5, 0.5), "chat": (0, 1), "task": (0, 1)}
_STEPS = 300
_PENALTY = 0.002


class Verdict(NamedTuple):
    odds: float
    """The log-odds that the sentence is a fact to keep."""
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


def fit(vectors: Vectors, targets: Vectors, penalty: float = _PENALTY) -> Vectors:
    """Softmax regression. A row of targets adds up to its example's weight. The last row of the result is the bias."""
    centre = vectors.mean(axis=0)
    # Models differ widely in how far their vectors spread; one penalty fits them all once that is evened out.
    spread = float(np.linalg.norm(vectors - centre, axis=1).mean()) / 3 or 1.0
    inputs = np.column_stack([(vectors - centre) / spread, np.ones(len(vectors), np.float32)])
    shares = (targets / targets.sum()).astype(np.float32)
    weights = np.zeros((inputs.shape[1], targets.shape[1]), np.float32)
    velocity = np.zeros_like(weights)
    for _ in range(_STEPS):
        errors = _softmax(inputs @ weights) * shares.sum(axis=1, keepdims=True) - shares
        velocity = 0.9 * velocity - inputs.T @ errors - penalty * weights
        weights += velocity
    slopes = weights[:-1] / spread
    return np.vstack([slopes, weights[-1] - centre @ slopes]).astype(np.float32)


def judge(weights: Vectors, vectors: Vectors) -> list[Verdict]:
    verdicts = []
    scores = vectors @ weights[:-1] + weights[-1]
    kinds, kept = _softmax(scores[:, :-2]), scores[:, -2] - scores[:, -1]
    for row, odds in zip(kinds.tolist(), kept.tolist(), strict=True):
        chances = dict(zip(LABELS, row, strict=True))
        types = {name: chances[name] for name in TYPES}
        types["user_profile"] += chances["residence"] + chances["employer"]
        verdicts.append(Verdict(odds, max(types, key=types.__getitem__), chances))
    return verdicts


def weights_for(encoder: Encoder) -> Vectors:
    if encoder.name not in _weights:
        rows = shipped("heads").get(encoder.name)
        _weights[encoder.name] = train(encoder) if rows is None else np.array(rows, np.float32)
    return _weights[encoder.name]


def train(encoder: Encoder) -> Vectors:
    labels, sentences = zip(*examples(), strict=True)
    vectors = encoder.passages(sentences)
    return np.hstack([fit(vectors, kind_targets(labels)), fit(vectors, worth_targets(labels))])


def kind_targets(labels: Sequence[str]) -> Vectors:
    return np.array([[label == name for name in LABELS] for label in labels], np.float32)


def worth_targets(labels: Sequence[str]) -> Vectors:
    """To keep and to drop."""
    return np.array([_WORTH.get(label, (1, 0)) for label in labels], np.float32)


def _softmax(scores: Vectors) -> Vectors:
    raised = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares: Vectors = raised / raised.sum(axis=1, keepdims=True)
    return shares


_weights: dict[str, Vectors] = {}
