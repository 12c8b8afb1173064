"""More turns made from the written ones: typed carelessly, joined into long ones, or repeated if rare."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from training.markup import REQUESTS, Example, Pair, Span

UNTYPED = "fact"
_CARELESS, _JOINED = 0.05, 0.03
_RARE = (*REQUESTS, "today", "?")
_LONGEST_STATEMENT = 70
# What follows such a turn might be read as part of its material, its game or its supposition.
_OPEN_ENDED = re.compile(r'[:："“„«「`<\n]')


def variations(examples: Sequence[Example], chance: random.Random) -> list[Example]:
    own = [example for example in examples if not example.by_assistant]
    made = [_careless(example) for example in chance.sample(own, int(_CARELESS * len(own)))]
    made += [example for example in own if any(span.tags.intersection(_RARE) for span in example.spans)]
    closed: defaultdict[str, list[Example]] = defaultdict(list)
    for example in own:
        plain = not any(span.tags.intersection(REQUESTS) for span in example.spans)
        if plain and not example.before and not _OPEN_ENDED.search(example.text) and len(example.text) > 15:
            closed[example.language].append(example)
    with_facts = [example for same in closed.values() for example in same if example.spans]
    for example in chance.sample(with_facts, min(int(_JOINED * len(own)), len(with_facts))):
        parts = [example, *chance.choices(closed[example.language], k=chance.randint(1, 4))]
        made.append(_joined(chance.sample(parts, len(parts)), chance.choice([" ", "\n", "\n\n"])))
    return made


def statements(pairs: Sequence[Pair]) -> list[Example]:
    """The judge's earlier facts that something replaces. They are facts for sure, of no known type."""
    facts = {pair.earlier: pair.language for pair in pairs if pair.mark == ">" and pair.earlier[0] not in "(（"}
    made = []
    for place, (fact, language) in enumerate(facts.items()):
        text, stop = fact.rstrip(".。"), "。" if language in ("zh", "ja") else "."
        if len(text) <= _LONGEST_STATEMENT:
            made.append(
                Example(language, False, text + stop * (place % 2), (Span(0, len(text), frozenset([UNTYPED])),))
            )
    return made


def _careless(example: Example) -> Example:
    """No capitals and no stops. Each character keeps its place, and so each span."""
    text = "".join(letter.lower()[0] for letter in example.text)
    return replace(example, text=re.sub(r"[.,!](?=\s|$)|[，。！]", " ", text))


def _joined(parts: Sequence[Example], gap: str) -> Example:
    text, spans = "", []
    for part in parts:
        shift = len(text)
        for span in part.spans:
            mention = span.mention and (span.mention[0] + shift, span.mention[1] + shift)
            spans.append(replace(span, start=span.start + shift, end=span.end + shift, mention=mention))
        text += part.text + ("." if gap == " " and part.text[-1].isalnum() else "") + gap
    return Example(parts[0].language, False, text.strip(), tuple(spans))
