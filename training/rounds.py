"""Training goes in rounds. Each later round answers the errors that the rounds before it left."""

import random
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import torch

from training import corpus
from training.fitting import Sample, fit
from training.network import Network

Item = TypeVar("Item")


class Round(NamedTuple):
    folder: str
    epochs: int
    pace: float = 1
    """A factor on the learning rate."""
    repeats: int = 1
    """How often an epoch shows each of the round's own examples."""
    replayed: float = 0
    """The share of the earlier rounds' examples that an epoch shows beside them."""
    taken_back: float = 0
    """How far the weights go back at its end to where it began. What lies between often beats both."""


def train_in_rounds(
    network: Network,
    weights: Path,
    examples: str,
    rounds: dict[Round, Sequence[Item]],
    batches_of: Callable[[list[Item]], list[list[Sample]]],
    loss_of: Callable[[list[Sample]], torch.Tensor],
) -> None:
    """`examples` holds the rounds' folders. With `--last-round`, the shipped weights stand in for the others."""

    def draw(one: Round, earlier: list[Item]) -> list[list[Sample]]:
        return batches_of([*rounds[one]] * one.repeats + random.sample(earlier, int(one.replayed * len(earlier))))

    skipped = len(rounds) - 1 if "--last-round" in sys.argv else 0
    if skipped:
        network.load_shipped(weights)
    for place, one in list(enumerate(rounds))[skipped:]:
        so_far = list(rounds)[: place + 1]
        earlier = [item for before in so_far[:-1] for item in rounds[before]]
        written = [corpus.digest(f"{examples}/{each.folder}") for each in so_far]
        name = f"{weights.stem}-{one.folder}"
        print(f"{name}: {len(rounds[one]):,} examples")
        began = [parameter.detach().clone() for parameter in network.parameters()]
        fit(network, one.epochs, partial(draw, one, earlier), loss_of, name, (skipped, so_far, written), one.pace)
        for parameter, start in zip(network.parameters(), began, strict=True):
            parameter.data.lerp_(start, one.taken_back)
    network.ship(weights)
