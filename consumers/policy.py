"""What the policy makes of a text: the words that may not be kept, and the facts that must be."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, zip_longest
from statistics import mode

import numpy as np

from nightfold.consumers.toolkit import Toolkit
from nightfold.extraction.masking import foreign_blocks
from nightfold.extraction.phrasing import standing_alone
from nightfold.extraction.reader import Reader
from nightfold.extraction.topics import sentences_on
from nightfold.language.cuts import Span, joined
from nightfold.language.mentions import sentences
from nightfold.producers.prepare import forbidden_matches
from nightfold.schemas.base import utc_now
from nightfold.schemas.claims import Claim
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.policy import Keep
from nightfold.schemas.stored import StoredMemory

# On the default model's scale, to the nearest example.
_LIKE_AN_EXAMPLE, _OF_THEIR_ATTRIBUTE = 0.7, 0.4
_MOST_VALUES, _MOST_SENTENCES = 50, 100


def forbidden_in(kit: Toolkit, tenant: str, texts: Sequence[str]) -> list[list[Span]]:
    """For each text, the matches of `never`'s patterns, and the sentences on its topics."""
    policy = kit.settings.policies.of(tenant)
    spans = [forbidden_matches(text, policy) for text in texts]
    if policy.never.topics:
        for own, on_topic in zip(spans, sentences_on(kit.reader.tagger, policy.never.topics, texts), strict=True):
            own += on_topic
    return [joined(own) for own in spans]


def refuse_forbidden(kit: Toolkit, tenant: str, text: str) -> None:
    if forbidden_in(kit, tenant, [text])[0]:
        topics = " or ".join(kit.settings.policies.of(tenant).never.topics) or "what its patterns match"
        raise InvalidInputError(
            f"The policy keeps nothing about {topics}, so this was not stored. Leave that part out."
        )


def with_kept(kit: Toolkit, turn: StoredMemory, claims: Sequence[Claim]) -> list[Claim]:
    """The reader's claims, those that a `keep` rule covers given its name, and one for each value that they miss."""
    result = list(claims)
    for name, rule in kit.settings.policies.of(turn.tenant).keep.items():
        # An assistant names order numbers. It also lists every plan that there is.
        if turn.role != "user" and not rule.many:
            continue
        speech = turn.text[: turn.spoken]
        blocks = foreign_blocks(speech)
        for span, value in (*_matches(rule, speech), *_like_examples(kit, rule, turn, claims)):
            if not any(_overlap(span, block) for block in blocks):
                _keep(
                    kit, turn, result, span, {"attribute": name, "value": value, "kept": "many" if rule.many else "one"}
                )
    return result


def _matches(rule: Keep, speech: str) -> list[tuple[Span, str | None]]:
    found = islice(rule.pattern.finditer(speech), _MOST_VALUES) if rule.pattern else ()
    return [(match.span(), match[0]) for match in found]


def _like_examples(
    kit: Toolkit, rule: Keep, turn: StoredMemory, claims: Sequence[Claim]
) -> Iterator[tuple[Span, str | None]]:
    """A statement that the reader gives the examples' attribute needs less likeness."""
    speech = turn.text[: turn.spoken]
    spans = [span for span in sentences(speech)[:_MOST_SENTENCES] if speech[span[1] - 1] not in "?？"]
    spans = [claim.span for claim in claims] + [s for s in spans if not any(_overlap(s, c.span) for c in claims)]
    if not (rule.examples and spans and turn.role == "user"):
        return
    said, examples = kit.encoder.passages([speech[slice(*span)] for span in spans]), kit.encoder.passages(rule.examples)
    usual = _usual_attribute(kit.reader, tuple(rule.examples))
    for span, cosine, claim in zip_longest(spans, kit.encoder.calibrated(np.max(said @ examples.T, axis=1)), claims):
        if cosine >= (_OF_THEIR_ATTRIBUTE if claim and usual and claim.attribute == usual else _LIKE_AN_EXAMPLE):
            yield span, None


@lru_cache(maxsize=256)
def _usual_attribute(reader: Reader, examples: tuple[str, ...]) -> str | None:
    return mode(reader.describe(example, utc_now()).attribute for example in examples)


def _keep(kit: Toolkit, turn: StoredMemory, claims: list[Claim], span: Span, marks: dict[str, str | None]) -> None:
    place = next((place for place, claim in enumerate(claims) if _overlap(claim.span, span)), None)
    if place is not None and (claims[place].kept or claims[place].forgets):
        return
    if place is None:
        lead = marks["value"] and str(marks["attribute"]).replace("_", " ")
        text = standing_alone(turn.text[slice(*span)], lead, turn.speaker)
        claim = kit.reader.describe(text, turn.valid_from, turn.speaker)
        claims.append(claim.model_copy(update={"span": span, "type": "domain_knowledge"}))
        place = -1
    claim = claims[place]
    lasting = marks["kept"] == "one" and claim.type != "user_constraint"
    subject = turn.speaker or "user"
    claims[place] = claim.model_copy(
        update={**marks, "subject": subject, "type": "user_profile" if lasting else claim.type}
    )


def _overlap(one: Span, two: Span) -> bool:
    return one[0] < two[1] and two[0] < one[1]
