"""Puts any model's cosines on the default model's scale, so that one set of thresholds holds for all.

Unrelated sentences score about 0.1 in one model and 0.75 in another. But both sort the pairs of a fixed set of probe
sentences much alike, so the cosine at a given rank in one model is taken to mean what that rank's does in the other.
"""

import hashlib
import json
import tomllib
from pathlib import Path

import numpy as np

from nightfold.language.encoders.base import Encoder, Vectors
from nightfold.language.encoders.cache import cached_folder

PROBES = Path(__file__).with_name("probes.toml")
DEFAULT_SCALE = Path(__file__).with_name("default_scale.json")
# Where the sorted pairs are cut into groups. Thresholds lie among the few most similar pairs, so the top is cut finely.
CUTS = np.array([0.02, 0.2, 0.5, 0.75, 0.88, 0.94, 0.97, 0.985, 0.992, 0.996, 0.998])

Scale = dict[str, list[float]]
"""The mean cosine of each group, for pairs of `statements` and for `queries` against them."""


def measure_scale(encoder: Encoder) -> Scale:
    topics = tomllib.loads(PROBES.read_text(encoding="utf-8"))["topics"]
    statements = encoder.passages([text for topic in topics for text in topic["statements"]])
    queries = np.array([encoder.query(text) for topic in topics for text in topic["queries"]])
    pairs = (statements @ statements.T)[np.triu_indices(len(statements), 1)]
    return {"statements": _group_means(pairs), "queries": _group_means(queries @ statements.T)}


def _group_means(cosines: Vectors) -> list[float]:
    groups = np.split(np.sort(cosines, axis=None), (CUTS * cosines.size).astype(int))
    return [round(float(group.mean()), 5) for group in groups]


class Calibration:
    """Measured when a model is first used, and cached. `variant` names whatever else changes its cosines."""

    def __init__(self, encoder: Encoder, cache: Path, variant: str) -> None:
        def measure(folder: Path) -> None:
            (folder / "scale.json").write_text(json.dumps(measure_scale(encoder)))

        default = DEFAULT_SCALE.read_bytes()
        variant = f"calibration {variant} {hashlib.sha256(default).hexdigest()}"
        own = json.loads((cached_folder(cache, encoder.name, variant, measure) / "scale.json").read_text())
        self._curves = {kind: _curve(own[kind], target) for kind, target in json.loads(default).items()}

    def __call__(self, cosines: Vectors, query: bool) -> Vectors:
        return np.asarray(np.interp(cosines, *self._curves["queries" if query else "statements"]), np.float32)


def _curve(own: list[float], default: list[float]) -> tuple[list[float], list[float]]:
    """Equal texts stay at 1. Below the probes the curve goes on at its overall slope, so that order is kept."""
    floor = own[0] - (default[0] + 1) * (own[-1] - own[0]) / (default[-1] - default[0])
    return [floor, *own, 1.0], [-1.0, *default, 1.0]
