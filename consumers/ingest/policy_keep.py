"""The policy's `keep` rules: the facts that must be stored, whatever the reader thinks."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, zip_longest
from statistics import mode

import numpy as np

from nightfold.consumers.dependencies import Dependencies
from nightfold.extraction.masking import foreign_blocks
from nightfold.extraction.phrasing import standing_alone
from nightfold.extraction.reader import Reader
from nightfold.language.cues import capitalised
from nightfold.language.cuts import WITHHELD, Span
from nightfold.language.mentions import sentences
from nightfold.schemas.base import utc_now
from nightfold.schemas.claims import THE_USER, Claim, Kept, MemoryType
from nightfold.schemas.events import Role
from nightfold.schemas.policy import Keep
from nightfold.schemas.stored import StoredMemory

# On the default model's scale, to the nearest example.
_LIKE_AN_EXAMPLE, _WITH_THEIR_NAME, _OF_THEIR_ATTRIBUTE = 0.7, 0.4, 0.25
_MOST_VALUES, _MOST_SENTENCES = 50, 100
FILLER = re.compile(rf"(?:{re.escape(WITHHELD)}|[\s.,;:!?()。，、！？])*")


def labelled(name: str, value: str, speaker: str | None) -> str:
    return standing_alone(value, name.replace("_", " "), speaker)


def with_kept(deps: Dependencies, turn: StoredMemory, claims: Sequence[Claim]) -> list[Claim]:
    """The reader's claims, those that a `keep` rule covers given its name, and one for each value that they miss."""
    result = list(claims)
    for name, rule in deps.settings.policies.of(turn.tenant).keep.items():
        # An assistant names order numbers. It also lists every plan that there is.
        if turn.role != Role.USER and not rule.many:
            continue
        speech = turn.text[: turn.spoken]
        blocks = foreign_blocks(speech)
        for span, value in (*matches(rule, speech), *_like_examples(deps, rule, turn, claims)):
            if not any(_overlap(span, block) for block in blocks):
                _keep(
                    deps,
                    turn,
                    result,
                    span,
                    {"attribute": name, "value": value, "kept": Kept.MANY if rule.many else Kept.ONE},
                )
    return result


def matches(rule: Keep, speech: str) -> list[tuple[Span, str | None]]:
    found = islice(rule.pattern.finditer(speech), _MOST_VALUES) if rule.pattern else ()
    return [(match.span(), match[0]) for match in found]


def _like_examples(
    deps: Dependencies, rule: Keep, turn: StoredMemory, claims: Sequence[Claim]
) -> Iterator[tuple[Span, str | None]]:
    """A statement needs less likeness if it has the examples' attribute, or a name of theirs, such as a tier's."""
    speech = turn.text[: turn.spoken]
    spans = [span for span in sentences(speech)[:_MOST_SENTENCES] if speech[span[1] - 1] not in "?？"]
    spans = [claim.span for claim in claims] + [s for s in spans if not any(_overlap(s, c.span) for c in claims)]
    if not (rule.examples and spans and turn.role == Role.USER):
        return
    said, examples = (
        deps.encoder.passages([speech[slice(*span)] for span in spans]),
        deps.encoder.passages(rule.examples),
    )
    usual, of_others = _common_to(deps.reader, tuple(rule.examples))
    names = {name for example in rule.examples for name in capitalised(example)}
    for span, cosine, claim in zip_longest(spans, deps.encoder.calibrated(np.max(said @ examples.T, axis=1)), claims):
        if cosine < _OF_THEIR_ATTRIBUTE:
            continue
        words = speech[slice(*span)]
        read = claim or deps.reader.describe(words, turn.valid_from, turn.speaker)
        if read.subject not in (None, THE_USER, turn.speaker) and not of_others:
            continue
        named = cosine >= _WITH_THEIR_NAME and not names.isdisjoint(capitalised(words))
        # Without the reader's word that it is a fact, it may be a wish or a remark.
        if cosine >= _LIKE_AN_EXAMPLE or (claim and (named or (usual and claim.attribute == usual))):
            yield span, None


@lru_cache(maxsize=256)
def _common_to(reader: Reader, examples: tuple[str, ...]) -> tuple[str | None, bool]:
    """Their usual attribute, and whether any is about someone or something other than its speaker."""
    read = [reader.describe(example, utc_now()) for example in examples]
    return mode(claim.attribute for claim in read), any(claim.subject not in (None, THE_USER) for claim in read)


def _keep(
    deps: Dependencies, turn: StoredMemory, claims: list[Claim], span: Span, marks: dict[str, str | None]
) -> None:
    place = next((place for place, claim in enumerate(claims) if _overlap(claim.span, span)), None)
    if place is not None and (claims[place].kept or claims[place].forgets):
        return
    if place is None:
        words, name = turn.text[slice(*span)], str(marks["attribute"])
        text = labelled(name, words, turn.speaker) if marks["value"] else standing_alone(words, None, turn.speaker)
        claim = deps.reader.describe(text, turn.valid_from, turn.speaker)
        claims.append(claim.model_copy(update={"span": span, "type": MemoryType.DOMAIN_KNOWLEDGE}))
        place = -1
    claim, value = claims[place], marks["value"]
    if value and FILLER.fullmatch(claim.text.removeprefix(f"{turn.speaker}: ").replace(value, "", 1)):
        marks = marks | {"text": labelled(str(marks["attribute"]), value, turn.speaker)}
    lasting = marks["kept"] == Kept.ONE and claim.type != MemoryType.USER_CONSTRAINT
    subject = turn.speaker or THE_USER
    claims[place] = claim.model_copy(
        update={**marks, "subject": subject, "type": MemoryType.USER_PROFILE if lasting else claim.type}
    )


def _overlap(one: Span, two: Span) -> bool:
    return one[0] < two[1] and two[0] < one[1]
