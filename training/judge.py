"""Trains the judge: `python -m training.judge [--last-round]`."""

import random
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from nightfold.consolidator.judge import FEATURES, LAYERS, SEGMENTS, Label, ids_of, passages_of
from nightfold.language.encoders.load import load_encoder, load_trunk
from nightfold.schemas.settings.models import ModelSettings
from training import corpus
from training.fitting import batches, trunk_states
from training.markup import Pair
from training.network import Network
from training.rounds import Round, train_in_rounds

WEIGHTS = Path(__file__).parents[1] / "consolidator" / "judge.npz"
_ROUNDS = (
    Round("round1", epochs=4),
    Round("round2", epochs=1, pace=0.3, repeats=3, replayed=0.25),
)
_TOKENS_A_BATCH = 1536
_TURNED_AROUND, _REWORDED, _STRANGERS, _NEAREST_IN_A_LIFE = 0.4, 0.3, 0.05, 3
_LEAST_COSINE, _MAY_BE_A_REPEAT = 0.42, 0.82
# Which labels each mark allows.
ALLOWED = {
    "=": [Label.SAME],
    ">": [Label.REPLACES],
    "+": [Label.UNRELATED],
    "!": [Label.FORGETS],
    "~": [Label.UNRELATED],
    "*": [Label.UNRELATED, Label.SAME],
}


def hardest(pairs: list[Pair]) -> list[Pair]:
    """Of a life's many pairs, only each statement's nearest teach anything. All but the very nearest are no repeats."""
    texts = list({text for pair in pairs if pair.mark == "*" for text in (pair.earlier, pair.later)})
    vectors = dict(zip(texts, load_encoder(ModelSettings()).passages(texts), strict=True))
    lives: defaultdict[str, list[Pair]] = defaultdict(list)
    for pair in pairs:
        if pair.mark == "*":
            lives[pair.later].append(pair)
    nearest = (sorted(same, key=lambda p: -np.dot(vectors[p.earlier], vectors[p.later])) for same in lives.values())
    near = (pair for same in nearest for pair in same[:_NEAREST_IN_A_LIFE])
    return [pair for pair in pairs if pair.mark != "*"] + [
        pair if cosine >= _MAY_BE_A_REPEAT else replace(pair, mark="+")
        for pair in near
        if (cosine := np.dot(vectors[pair.earlier], vectors[pair.later])) >= _LEAST_COSINE
    ]


def main() -> None:
    trunk, rounds = load_trunk(ModelSettings()), {one: hardest(corpus.pairs(f"{one.folder}/*")[0]) for one in _ROUNDS}
    pairs = [pair for some in rounds.values() for pair in some]
    ids = {text: ids_of(trunk, text) for pair in pairs for text in (pair.earlier, pair.later)}
    states = trunk_states(trunk, ids.values(), LAYERS.start)
    statements: defaultdict[str, list[str]] = defaultdict(list)
    for pair in pairs:
        statements[pair.language].append(pair.earlier)

    rewordings: defaultdict[str, list[str]] = defaultdict(list)
    for pair in pairs:
        if pair.mark == "=":
            rewordings[pair.earlier].append(pair.later)

    def varied(pair: Pair) -> Pair:
        """What says the same can stand on either side, and in for the earlier fact."""
        if pair.mark == "=":
            return replace(pair, earlier=pair.later, later=pair.earlier) if random.random() < _TURNED_AROUND else pair
        if pair.earlier in rewordings and random.random() < _REWORDED:
            return replace(pair, earlier=random.choice(rewordings[pair.earlier]))
        return pair

    def draw(some: list[Pair]) -> list[list[Pair]]:
        drawn = [varied(pair) for pair in some]
        # A statement that sounds like an update is none of just any fact.
        changes = random.choices([pair for pair in some if pair.mark in ">!"], k=int(_STRANGERS * len(some)))
        drawn += [Pair(p.language, random.choice(statements[p.language]), p.later, "+") for p in changes]
        return batches(drawn, lambda pair: (len(ids[pair.earlier]) + len(ids[pair.later]) + 4, 0), _TOKENS_A_BATCH)

    def step(batch: list[Pair]) -> torch.Tensor:
        _, scores = network.scores([passages_of(ids[pair.earlier], ids[pair.later], states) for pair in batch])
        pooling, barred = torch.zeros(2, len(batch), scores.shape[1]), torch.full((len(batch), len(Label)), -1e4)
        for row, pair in enumerate(batch):
            first, second = len(ids[pair.earlier]) + 2, len(ids[pair.later]) + 2
            pooling[0, row, :first], pooling[1, row, first : first + second] = 1 / first, 1 / second
            barred[row, ALLOWED[pair.mark]] = 0
        earlier, later = torch.einsum("sbt,btw->sbw", pooling, scores).unflatten(2, (len(Label), FEATURES))
        logits = earlier[..., 0] + later[..., 0] + (earlier[..., 1:] * later[..., 1:]).sum(2) / FEATURES**0.5
        return -(logits.log_softmax(1) + barred).logsumexp(1).sum() * 28 / _TOKENS_A_BATCH

    torch.manual_seed(0)
    network = Network(LAYERS, SEGMENTS, len(Label) * FEATURES)
    train_in_rounds(network, WEIGHTS, "pairs", rounds, draw, step)


if __name__ == "__main__":
    main()
