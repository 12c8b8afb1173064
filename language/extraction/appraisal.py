"""A small classifier for the pairs of claims that no rule settles. It reads their words, never their vectors.

Its weights are fitted to model-labelled pairs by `training/train_relations.py`.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from nightfold.language.extraction.overlap import describe
from nightfold.language.extraction.pair import Pair, Relation
from nightfold.language.extraction.weights import shipped
from nightfold.schemas.claims import Claim, Leaning

_LEAST_LEANING, _MOST_LEANING = -5, 1.5


class Chances(NamedTuple):
    both: float
    update: float
    repeat: float


class Network:
    """One hidden layer."""

    def __init__(self, stored: Mapping[str, Any]) -> None:
        self.commonness: dict[str, float] = stored["commonness"]
        self._places = {name: place for place, name in enumerate(stored["inputs"])}
        self._first, self._second = np.array(list(stored["inputs"].values())), np.array(stored["outputs"])
        self._first_bias, self._second_bias = map(np.array, stored["biases"])

    def chances(self, found: Mapping[str, float]) -> Chances:
        inputs = np.zeros(len(self._places))
        for name, amount in found.items():
            if amount and name in self._places:
                inputs[self._places[name]] = amount
        raised = np.exp(np.maximum(inputs @ self._first + self._first_bias, 0) @ self._second + self._second_bias)
        return Chances(*(raised / raised.sum()).tolist())


def appraise(older: Claim, newer: Claim, pair: Pair, by_rule: Relation, leaning: Leaning) -> Chances:
    network = _network()
    return network.chances(describe(older, newer, pair, network.commonness) | opinions(by_rule, leaning))


def opinions(by_rule: Relation, leaning: Leaning) -> dict[str, float]:
    # Unusual wording can lean very far, and must not outweigh what the two claims share.
    update, repeat = (min(max(odds, _LEAST_LEANING), _MOST_LEANING) / 2 for odds in leaning)
    return {f"rules say {by_rule.value}": 1, "like an update": update, "like a repeat": repeat}


@cache
def _network() -> Network:
    return Network(shipped("pairs"))
