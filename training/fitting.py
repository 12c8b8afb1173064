"""What both trainers do: keep the trunk's states on disk, batch by length, and go on where a run was stopped."""

import hashlib
import pickle
import random
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from nightfold.language.encoders.base import Vectors
from nightfold.language.encoders.trunk import Ids, Trunk
from nightfold.storage.paging import batched
from training.network import Network

Sample = TypeVar("Sample")

WORK = Path(__file__).parent / "work"
_RATE, _RATE_OF_NEW_WEIGHTS, _WARM_UP = 5e-4, 1.5e-3, 0.05


def trunk_states(trunk: Trunk, texts: Iterable[Ids], depth: int) -> dict[Ids, Vectors]:
    """Made by the product's own int8 graph, so that training sees what the product will."""
    folder, wanted, states = WORK / f"{trunk.folder.name}-{depth}", set(texts), {}
    folder.mkdir(parents=True, exist_ok=True)
    for path in folder.glob("*.pickle"):
        states.update((ids, rows) for ids, rows in pickle.loads(path.read_bytes()).items() if ids in wanted)
    for batch in batched(sorted(wanted - states.keys()), 2000):
        new = {ids: rows.astype(np.float16) for ids, rows in zip(batch, trunk.states(batch, depth), strict=True)}
        draft = folder / "draft"
        draft.write_bytes(pickle.dumps(new))
        draft.rename(folder / f"{time.time_ns()}.pickle")
        states |= new
    return states


def batches(samples: Sequence[Sample], size: Callable[[Sample], tuple[int, int]], tokens: int) -> list[list[Sample]]:
    """`size` gives the lengths of a sample's text and context. Like goes with like, so that little is padded."""
    made: list[list[Sample]] = [[]]
    shuffled = random.sample(samples, len(samples))
    for sample in sorted(shuffled, key=lambda sample: (size(sample)[0] // 4, size(sample)[1] // 16)):
        if (len(made[-1]) + 1) * size(sample)[0] > tokens:
            made.append([])
        made[-1].append(sample)
    return random.sample(made, len(made))


def fit(
    network: Network,
    epochs: int,
    draw: Callable[[], list[list[Sample]]],
    loss_of: Callable[[list[Sample]], torch.Tensor],
    name: str,
    data: object,
    pace: float = 1,
) -> None:
    """Each finished epoch is saved, and taken up again as long as `data` is the same."""
    pretrained = list(network.layers.parameters())
    new = [parameter for label, parameter in network.named_parameters() if not label.startswith("layers.")]
    optimizer = torch.optim.AdamW([{"params": pretrained}, {"params": new}], betas=(0.9, 0.98), fused=True)
    saved = WORK / f"{name}-{hashlib.sha256(repr((epochs, data)).encode()).hexdigest()[:12]}.pt"
    done = 0
    if saved.exists():
        done, weights, moments = torch.load(saved)
        network.load_state_dict(weights)
        optimizer.load_state_dict(moments)
    network.train()
    for epoch in range(done, epochs):
        random.seed(epoch)
        torch.manual_seed(epoch)
        steps, total, started = draw(), 0.0, time.monotonic()
        for step, batch in enumerate(steps):
            progress = (epoch + (step + 1) / len(steps)) / epochs
            for group, rate in zip(optimizer.param_groups, (_RATE, _RATE_OF_NEW_WEIGHTS), strict=True):
                group["lr"] = pace * rate * min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
            loss = loss_of(batch)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimizer.step()
            optimizer.zero_grad()
            total += loss.item()
        torch.save((epoch + 1, network.state_dict(), optimizer.state_dict()), saved.with_suffix(".draft"))
        saved.with_suffix(".draft").rename(saved)
        print(
            f"{name}: epoch {epoch + 1} of {epochs}, loss {total / len(steps):.3f}, {time.monotonic() - started:.0f} s"
        )
    network.eval()
