"""Trains the reader: `python -m training.reader [--last-round]`."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as binary_loss
from torch.nn.functional import cross_entropy

from nightfold.extraction import labels
from nightfold.extraction.tagger import LAYERS
from nightfold.extraction.windows import NO_PLACE, View, Window, views_of, windows_of
from nightfold.language.encoders.load import load_trunk
from nightfold.schemas.settings.models import ModelSettings
from training import corpus, markup
from training.fitting import batches, trunk_states
from training.markup import Example, Span
from training.network import Network
from training.rounds import Round, train_in_rounds
from training.variations import UNTYPED, statements, variations

WEIGHTS = Path(__file__).parents[1] / "extraction" / "reader.npz"
_ROUNDS = (
    Round("round1", epochs=4),
    Round("round2", epochs=1, pace=0.3, repeats=3, replayed=0.2),
    Round("round3", epochs=1, pace=0.4, repeats=3, replayed=0.7, taken_back=0.4),
    Round("round4", epochs=1, pace=0.15, repeats=5, replayed=0.1),
)
_TOKENS_A_BATCH = 1280
_GIVEN_A_TURN_BEFORE, _GIVEN_TO_THE_ASSISTANT = 0.2, 0.04
_DOUBT = 0.02
_BINARY = labels.REQUEST.stop
_COLUMN = {"today": labels.TODAY, "?": labels.BARE}
_COLUMN |= {name: labels.TOPIC.start + place for place, name in enumerate((*labels.TOPICS, *labels.REQUESTS))}
_ABOUT = {"": 0, "@": labels.About.PERSON, "#": labels.About.THING, "^": labels.About.SPEAKER_REFERRING}


class Fact(NamedTuple):
    tokens: slice
    classes: tuple[int, int, int]
    """Its type, its attribute and what it is about."""
    mention: list[int]
    """Rows of the context's and the text's scores, counted together."""


class Sample(NamedTuple):
    view: View
    marks: np.ndarray
    facts: list[Fact]


def samples_of(example: Example, windows: list[Window], before: Window | None) -> Iterator[Sample]:
    for view in views_of(windows, example.by_assistant, before):
        places = view.places(len(example.before.text) if example.before else 0)
        marks, facts = np.zeros((len(view.window.ids) + 2, _BINARY), np.float32), []
        for span in example.spans:
            if not (inside := _covering(places[-len(marks) :], span.start, span.end)):
                continue
            tokens = slice(inside[0], inside[-1] + 1)
            marks[tokens, [_COLUMN[tag] for tag in span.tags if tag in _COLUMN]] = 1
            if span.tags.intersection(markup.TYPES) or UNTYPED in span.tags:
                marks[tokens, labels.INSIDE] = 1
                marks[inside[0], labels.FIRST] = span.start >= view.window.places[0][0]
                marks[inside[-1], labels.LAST] = span.end <= view.window.places[-1][1]
            if span.tags.intersection(markup.TYPES):
                facts.append(Fact(tokens, _classes(span), _covering(places, *span.mention) if span.mention else []))
        yield Sample(view, marks, facts)


def _covering(places: Sequence[tuple[int, int]], start: int, end: int) -> list[int]:
    return [row for row, place in enumerate(places) if place != NO_PLACE and place[0] < end and start < place[1]]


def _classes(span: Span) -> tuple[int, int, int]:
    kind = next(place for place, tag in enumerate(markup.TYPES) if tag in span.tags)
    attribute = next((place for place, tag in enumerate(markup.ATTRIBUTES, 1) if tag in span.tags), 0)
    return kind, attribute, _ABOUT[span.sign]


def loss_of(context: torch.Tensor, scores: torch.Tensor, batch: list[Sample]) -> torch.Tensor:
    marks = torch.zeros(*scores.shape[:2], _BINARY)
    weights = torch.zeros_like(marks)
    for row, sample in enumerate(batch):
        length = len(sample.marks)
        marks[row, :length] = torch.from_numpy(sample.marks)
        # A short turn matters as much as a long one, nearly.
        weights[row, 1 : length - 1] = (24 / length) ** 0.5
        if not sample.facts and sample.marks[:, labels.INSIDE].any():
            weights[row, :, labels.TOPIC] = 0  # An untyped statement has no topics marked either.
    # Learnt only within statements, so that where a clause ends does not hang on whether it is worth keeping.
    weights[..., [labels.FIRST, labels.LAST, labels.TODAY, labels.BARE]] *= marks[..., labels.INSIDE, None]
    weights[..., [labels.FIRST, labels.LAST]] *= 3
    weights[..., labels.TOPIC] *= 0.5
    weights[..., labels.REQUEST] *= 1.5
    # The examples' labels are not that sure, and what people really write is further off still.
    marks[..., labels.INSIDE] = marks[..., labels.INSIDE] * (1 - 2 * _DOUBT) + _DOUBT
    loss = binary_loss(scores[..., :_BINARY], marks, weights, reduction="sum") / 24
    facts = [(row, sample, fact) for row, sample in enumerate(batch) for fact in sample.facts]
    if facts:
        pooling = torch.zeros(len(facts), scores.shape[1])
        mentions = torch.zeros(len(facts), context.shape[1] + scores.shape[1])
        pointable = torch.zeros_like(mentions)
        for place, (_, sample, fact) in enumerate(facts):
            pooling[place, fact.tokens] = 1 / (fact.tokens.stop - fact.tokens.start)
            if fact.mention:
                around = len(sample.view.places(0)) - len(sample.marks)
                rows = [at if at < around else at - around + context.shape[1] for at in fact.mention]
                mentions[place, rows] = 1
                pointable[place, 1:around] = pointable[place, context.shape[1] :][: fact.tokens.stop] = 1
        owners = torch.tensor([row for row, _, _ in facts])
        means = torch.einsum("ft,ftw->fw", pooling, scores[owners])
        classes = torch.tensor([fact.classes for _, _, fact in facts]).T
        for columns, wanted, weight in zip(
            (labels.TYPE, labels.ATTRIBUTE, labels.ABOUT), classes, (0.6, 0.25, 0.3), strict=True
        ):
            loss = loss + weight * cross_entropy(means[:, columns], wanted, reduction="sum")
        keys = torch.cat([context[..., labels.KEY], scores[..., labels.KEY]], 1)[owners]
        pointed = torch.einsum("fw,ftw->ft", means[:, labels.QUERY], keys) / labels.POINTER_WIDTH**0.5
        loss = loss + 0.12 * binary_loss(pointed, mentions, pointable, reduction="sum")
    return loss * 24 / _TOKENS_A_BATCH


def main() -> None:
    trunk, rounds = load_trunk(ModelSettings()), {one: corpus.turns(f"{one.folder}/*")[0] for one in _ROUNDS}
    first = rounds[_ROUNDS[0]]
    first += variations(first, random.Random(0)) + statements(corpus.pairs("round1/*_everyday")[0])
    examples = [example for some in rounds.values() for example in some]
    windows = cache(lambda example: windows_of(trunk, example.text, example.by_assistant))
    turns = [turn for example in examples for turn in (example, example.before) if turn]
    states = trunk_states(trunk, (window.ids for turn in turns for window in windows(turn)), LAYERS.start)
    harmless = [turn for turn in examples if turn.before and not any("play" in span.tags for span in turn.spans)]

    def shown(example: Example) -> Example:
        """So that neither having a turn before nor speaking of oneself is taken for a sign."""
        if not example.before and random.random() < _GIVEN_A_TURN_BEFORE:
            return replace(example, before=random.choice(harmless))
        could_be_a_task = any(span.tags.intersection(("event", "know", UNTYPED)) for span in example.spans)
        if not example.by_assistant and not could_be_a_task and random.random() < _GIVEN_TO_THE_ASSISTANT:
            topics = (replace(span, tags=span.tags.intersection(labels.TOPICS)) for span in example.spans)
            return replace(example, by_assistant=True, spans=tuple(topics))
        return example

    def draw(drawn: list[Example]) -> list[list[Sample]]:
        samples = []
        for original in drawn:
            example = shown(original)
            before = windows(example.before)[-1:] if example.before else []
            samples += samples_of(example, windows(original), before[0] if before else None)
        return batches(samples, lambda s: (len(s.marks), len(s.view.places(0)) - len(s.marks)), _TOKENS_A_BATCH)

    def step(batch: list[Sample]) -> torch.Tensor:
        return loss_of(*network.scores([sample.view.passages(states) for sample in batch]), batch)

    torch.manual_seed(0)
    network = Network(LAYERS, len(labels.Segment), labels.WIDTH)
    network.head.bias.data[:_BINARY] = -3
    train_in_rounds(network, WEIGHTS, "turns", rounds, draw, step)


if __name__ == "__main__":
    main()
