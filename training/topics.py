"""Trains the model of a policy's topics, on top of the shipped reader: `python -m training.topics`."""

import random
from itertools import accumulate
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from nightfold.extraction.labels import TOPICS
from nightfold.extraction.tagger import Tagger
from nightfold.extraction.topics import BUCKETS, WEIGHTS, features_of
from nightfold.language.encoders.load import load_trunk
from nightfold.language.mentions import sentences
from nightfold.schemas.settings.models import ModelSettings
from training.corpus import labelled_sentences, turns

_DECAY, _STEPS, _ORDINARY = 0.03, 100, 5000
_NEAR_A_TOPIC = {*TOPICS, "allergy", "condition", "medication", "money", "subscription", "purchase", "appointment"}


def _ordinary() -> list[tuple[str, str]]:
    """Most talk is on neither topic, and like nothing that was written to sound like one."""
    plain = [turn.text for turn in turns("round1/*")[0] if not any(span.tags & _NEAR_A_TOPIC for span in turn.spans)]
    said = sorted({text[slice(*span)] for text in plain for span in sentences(text) if span[1] - span[0] < 200})
    return [("none", sentence) for sentence in random.Random(0).sample(said, _ORDINARY)]


def main() -> None:
    rows = [row for path in sorted(Path(__file__).parent.glob("topics/*.tsv")) for row in labelled_sentences(path)]
    rows += _ordinary()
    features = list(features_of(Tagger(load_trunk(ModelSettings())), [sentence for _, sentence in rows]))
    wanted = torch.tensor([[float(label in (topic, "both")) for topic in TOPICS] for label, _ in rows])
    vectors = torch.tensor(np.stack([one.dense for one in features]))
    buckets = torch.tensor([bucket for one in features for bucket in one.grams])
    sizes = [len(one.grams) for one in features]
    starts, scale = torch.tensor([0, *accumulate(sizes[:-1])]), torch.tensor(sizes)[:, None] ** -0.5
    dense, grams = (torch.zeros(size, len(TOPICS), requires_grad=True) for size in (vectors.shape[1], BUCKETS))
    optimizer = torch.optim.LBFGS([dense, grams], max_iter=_STEPS, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        logits = vectors @ dense + functional.embedding_bag(buckets, grams, starts, mode="sum") * scale
        total = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="sum")
        total = total + _DECAY * (dense.square().sum() + grams.square().sum())
        total.backward()
        return total

    optimizer.step(loss)
    np.savez_compressed(WEIGHTS, dense=dense.detach().half().numpy(), grams=grams.detach().half().numpy())


if __name__ == "__main__":
    main()
