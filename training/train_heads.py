"""Fit the extraction head for each model that ships with one, and print its cross-validated accuracy.

Run it after a change to `language/extraction/examples.txt`:  python training/train_heads.py [MODEL ...]
"""

import json
import sys
from pathlib import Path

import numpy as np

from nightfold.language.encoders.base import Vectors
from nightfold.language.encoders.load import load_encoder
from nightfold.language.extraction.heads import TYPES, examples, fit, judge
from nightfold.schemas.settings.combined import load_settings

HEADS = Path(__file__).parent.parent / "language" / "extraction" / "heads.json"
OTHER_MODELS = "sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"
FOLDS = 5


def cross_validate(vectors: Vectors, labels: list[str]) -> tuple[float, float]:
    """The share of held-out sentences that are rightly kept or dropped, and of facts that get the right type."""
    kept, typed = [], []
    for fold in range(FOLDS):
        held = np.arange(len(labels)) % FOLDS == fold
        weights = fit(vectors[~held], np.array(labels)[~held].tolist())
        for verdict, label in zip(judge(weights, vectors[held]), np.array(labels)[held], strict=True):
            # A remark may be kept or dropped.
            kept += [(verdict.worth >= 0.5) == (label not in ("chat", "task"))] if label != "remark" else []
            typed += [verdict.type == label] if label in TYPES else []
    return float(np.mean(kept)), float(np.mean(typed))


def main() -> None:
    labels, sentences = map(list, zip(*examples(), strict=True))
    heads = json.loads(HEADS.read_text(encoding="utf-8"))
    for model in sys.argv[1:] or [load_settings().embedding_model, *OTHER_MODELS]:
        encoder = load_encoder(load_settings(embedding_model=model))
        vectors = encoder.passages(sentences)
        heads[encoder.name] = fit(vectors, labels).astype(float).round(3).tolist()
        kept, typed = cross_validate(vectors, labels)
        print(f"{encoder.name}: {len(labels)} examples, keep or drop {kept:.2f}, type {typed:.2f}")
    HEADS.write_text(json.dumps(heads, separators=(",", ":")) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
