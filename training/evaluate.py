"""Scores the shipped weights on the held-out examples: `python -m training.evaluate reader|judge|topics [--errors]`.

The tables by threshold are what the thresholds in `extraction/reader.py` and `consolidator/judge.py` were chosen from.
"""

import sys
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import compress
from pathlib import Path
from unittest.mock import patch

import numpy as np

from nightfold.consolidator.judge import Judge, Label
from nightfold.consumers.ingest.candidates import is_near
from nightfold.consumers.ingest.facts import take_claim
from nightfold.extraction import labels, reader, topics
from nightfold.extraction.spans import marked
from nightfold.extraction.turn import Turn
from nightfold.language.encoders.load import load_encoder, load_trunk
from nightfold.schemas.settings.models import ModelSettings
from nightfold.schemas.stored import StoredMemory
from training import corpus
from training.markup import TYPES, Example

_SAID = datetime(2026, 3, 2, tzinfo=UTC)
_SETTINGS = ModelSettings()
Place = tuple[int, int]


def _turn(example: Example) -> Turn:
    return Turn(example.text, example.by_assistant, None, _SAID, example.before and _turn(example.before))


def _overlaps(place: Place, others: Iterable[Place]) -> bool:
    return any(
        min(place[1], end) - max(place[0], start) > min(place[1] - place[0], end - start) / 2 for start, end in others
    )


def _places(example: Example, *tags: str) -> list[Place]:
    return [(s.start, s.end) for s in example.spans if s.tags.intersection(tags) and "today" not in s.tags]


def _score(pairs: Iterable[tuple[list[Place], list[Place]]]) -> str:
    counts = Counter[str]()
    for found, wanted in pairs:
        counts.update(found=len(found), right=sum(_overlaps(place, wanted) for place in found))
        counts.update(wanted=len(wanted), met=sum(_overlaps(place, found) for place in wanted))
    precision, recall = counts["right"] / max(counts["found"], 1), counts["met"] / max(counts["wanted"], 1)
    return f"precision {precision:.3f}, recall {recall:.3f} of {counts['wanted']}"


def score_reader(errors: bool) -> None:
    examples = corpus.turns()[1]
    turns = [_turn(example) for example in examples]
    tagged = reader.Reader(load_trunk(_SETTINGS)).tagger.tag(turns)

    def facts(*types: str) -> list[list[Place]]:
        readings = map(reader.reading_of, turns, tagged)
        return [[c.span for c in r.claims if not c.forgets and (not types or c.type in types)] for r in readings]

    wanted, rules = ([_places(example, *tags) for example in examples] for tags in (TYPES, ["must"]))
    for least in 0.3, 0.5, 0.6, 0.7, 0.8, 0.9:
        bars = {f"LEAST_CHANCE{kind}": least for kind in ("", "_IMPERSONAL", "_OF_FURTHER", "_OF_CONSTRAINT")}
        with patch.multiple(reader, **bars):
            constraints = _score(zip(facts("user_constraint"), rules, strict=True))
            print(f"at {least}: facts {_score(zip(facts(), wanted, strict=True))}; constraints {constraints}")
    found = facts()
    print(f"As shipped, on {len(examples)} turns\nfacts: {_score(zip(found, wanted, strict=True))}")
    print("constraints:", _score(zip(facts("user_constraint"), rules, strict=True)))
    for language in sorted({example.language for example in examples}):
        print(
            f"  {language}:",
            _score((f, w) for e, f, w in zip(examples, found, wanted, strict=True) if e.language == language),
        )
    for column, name in enumerate((*labels.TOPICS, *labels.REQUESTS), labels.TOPIC.start):
        least = reader.LEAST_CHANCE_OF_REQUEST.get(name, 0.5)
        runs = [
            [s.place for s in marked(t, column, e.text) if s.chance >= least]
            for e, t in zip(examples, tagged, strict=True)
        ]
        print(f"{name}:", _score(zip(runs, (_places(example, name) for example in examples), strict=True)))
    for example, made, meant in zip(examples, found, wanted, strict=True) if errors else ():
        for kind, these, those in ("junk", made, meant), ("missed", meant, made):
            for start, end in (place for place in these if not _overlaps(place, those)):
                print(f"{kind}: {example.text[max(start - 60, 0) : start]}[[{example.text[start:end]}]]")


def score_topics(errors: bool) -> None:
    """As a policy's `never` cuts them, on cases that were written apart from the examples."""
    rows = corpus.labelled_sentences(Path(__file__).parents[1] / "tests/extraction/cases/topics.tsv")
    tagger, total = reader.Reader(load_trunk(_SETTINGS)).tagger, Counter(label for label, _ in rows)
    for name in labels.TOPICS:
        cut = list(map(bool, topics.sentences_on(tagger, [name], [sentence for _, sentence in rows])))
        taken = Counter(label for label, _ in compress(rows, cut))
        print(f"never {name}:", ", ".join(f"{taken[k] / total[k]:.3f} of {total[k]} {k}" for k in (name, "none")))
        for (label, sentence), is_cut in zip(rows, cut, strict=True) if errors else ():
            if (label, is_cut) in ((name, False), ("none", True)):
                print(f"  {'cut' if is_cut else 'missed'}: {sentence}")


def _fact(read: reader.Reader, text: str, day: int, *, forgets: bool = False) -> StoredMemory:
    at = _SAID + timedelta(days=day)
    fact = StoredMemory(
        id=str(day), tenant="", user_id="", text=text, kind="fact", created_at=at, valid_from=at, stated_at=at
    )
    claim = read.describe(text, _SAID)
    take_claim(fact, claim.model_copy(update={"forgets": True, "subject": None}) if forgets else claim)
    return fact


def score_judge(errors: bool) -> None:
    """Nomination and vetoes included, as the worker does it."""
    trunk, pairs = load_trunk(_SETTINGS), corpus.pairs()[1]
    read, judge, encoder = reader.Reader(trunk), Judge(trunk), load_encoder(_SETTINGS)
    earlier = {text: _fact(read, text, 0) for text in {pair.earlier for pair in pairs}}
    later = {text: _fact(read, text, 7, forgets=mark in "!~") for text, mark in {(p.later, p.mark) for p in pairs}}
    vectors = dict(zip(texts := list(earlier | later), encoder.passages(texts), strict=True))
    near = [p for p in pairs if is_near(earlier[p.earlier], later[p.later], vectors[p.earlier] @ vectors[p.later])]
    total, nominated = (Counter(pair.mark for pair in some) for some in (pairs, near))
    print("nominated:", ", ".join(f"{mark} {nominated[mark] / count:.3f} of {count}" for mark, count in total.items()))
    chances, marks = np.stack(judge.chances([(p.earlier, p.later) for p in near])), np.array([p.mark for p in near])
    for least in 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99:
        taken = {mark: marks[chances[:, label] >= least] for mark, label in zip("=>!", list(Label)[1:], strict=True)}
        print(f"at {least}, with no veto:", "; ".join(_rates(mark, list(got), total) for mark, got in taken.items()))
    judgements = judge.judge([(earlier[pair.earlier], later[pair.later]) for pair in near])
    for relation, mark in ("same", "="), ("replaces", ">"), ("probably_replaces", ">"), ("forgets", "!"):
        got = [pair for pair, j in zip(near, judgements, strict=True) if j and j.relation == relation]
        print(f"As shipped, {relation}:", _rates(mark, [pair.mark for pair in got], total))
        for pair in (pair for pair in got if errors and pair.mark != mark):
            print(f"  {pair.earlier} {pair.mark} {pair.later}")


def _rates(mark: str, got: list[str], total: Counter[str]) -> str:
    """A life's statements may be repeats or not."""
    counted = [one for one in got if (mark, one) != ("=", "*")]
    return f"{mark} precision {got.count(mark) / max(len(counted), 1):.3f}, recall {got.count(mark) / total[mark]:.3f}"


if __name__ == "__main__":
    {"reader": score_reader, "judge": score_judge, "topics": score_topics}[sys.argv[1]]("--errors" in sys.argv)
