"""What both training scripts do."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

WEIGHTS = Path(__file__).parent.parent / "language" / "extraction" / "weights"
RAREST_PHRASE, LEAST_WEIGHT = 4, 3
FOLDS = 4


def fit_phrases(found: Sequence[set[str]], classes: Sequence[int], counts: Sequence[float]) -> dict[str, list[int]]:
    """For each phrase, its log-odds of each class against class 0. `counts` weighs the examples."""
    seen = Counter(phrase for phrases in found for phrase in phrases)
    names = DictVectorizer()
    inputs = names.fit_transform({p: 1 for p in sorted(phrases) if seen[p] >= RAREST_PHRASE} for phrases in found)
    inputs.indices, inputs.indptr = inputs.indices.astype(np.int32), inputs.indptr.astype(np.int32)
    fitted = LogisticRegression(C=0.15, fit_intercept=False, max_iter=1000).fit(inputs, classes, counts).coef_
    rows = np.rint(100 * (fitted[1:] - fitted[0] if len(fitted) > 1 else fitted).T).astype(int).tolist()
    weights = zip(names.feature_names_, rows, strict=True)
    return {name: row for name, row in weights if not name or max(map(abs, row)) >= LEAST_WEIGHT}


def save(name: str, weights: object) -> None:
    text = json.dumps(weights, ensure_ascii=False, separators=(",", ":"))
    (WEIGHTS / f"{name}.json").write_text(text + "\n", encoding="utf-8")
