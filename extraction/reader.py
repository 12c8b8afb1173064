"""The reader: which clauses of a turn are worth remembering, and what kind of fact each is."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import pairwise

import numpy as np

from nightfold.extraction import labels, phrasing
from nightfold.extraction.labels import About
from nightfold.extraction.masking import foreign_blocks, quotations
from nightfold.extraction.spans import Span, chances, marked, mention, span_of, statements
from nightfold.extraction.tagger import Tagged, Tagger
from nightfold.extraction.turn import Reading, Turn
from nightfold.extraction.windows import Place
from nightfold.language.analyzer import analyze
from nightfold.language.cues import Cue, in_own_words, names_allergy, opens_with
from nightfold.language.dates import find_dates, resolve_dates
from nightfold.language.detect import detect
from nightfold.language.encoders.base import Vectors
from nightfold.language.encoders.trunk import Trunk
from nightfold.language.redaction import REDACTED, asks_for_secret
from nightfold.language.wording import wording
from nightfold.schemas.claims import THE_USER, Attribute, Claim, DateRange, MemoryType, Request

VERSION = 3
"""Raise it with new weights."""

# Chosen on held-out examples: see `training/evaluate.py`. A constraint enters every prompt, and so needs the most.
LEAST_CHANCE, LEAST_CHANCE_IMPERSONAL = 0.2, 0.55
# Beside a turn's surest statement, a doubtful one is mostly a remark on it. And people tell each other far more that is
# only small talk than they tell an assistant.
LEAST_CHANCE_OF_FURTHER, LEAST_CHANCE_BETWEEN_PEOPLE = 0.5, 0.7
LEAST_CHANCE_OF_CONSTRAINT = 0.85
LEAST_CHANCE_OF_REQUEST: dict[Request, float] = {
    Request.PRIVATE: 0.6,
    Request.UNSAY: 0.7,
    Request.FORGET: 0.8,
    Request.PLAY: 0.85,
    Request.EARNEST: 0.5,
}
_LEAST_CHANCE_OF_MENTION, _LEAST_CHANCE_VOUCHED_FOR = 0.85, 0.1
_LEAST_CHANCE_OF_ALLERGY, _LEAST_CHANCE_OF_ALLERGY_AS_NEED = 0.2, 0.5
_LONGEST_FACT, _LONGEST_DESCRIBED = 600, 1000
# Each fact is embedded and judged against others, while the rest of the partition waits.
MOST_FACTS = 40
_RULED_OUT = -30
_UNNAMED = "Whom or what it is about is named nowhere near."
_UNCLEAR = "It would not be clear on its own."
_JOINT_OF_CLAUSES = re.compile(r"(?<=\w)[,，]? ?\w{0,3} ?")
_LAUGHTER = re.compile(r"[ ,]{0,2}(?:(?:ha|ja|he|哈){2}|lol\b|lmao|mdr|jk\b|[😂🤣😉])", re.IGNORECASE)
_JOINING_WORD = re.compile(r"(?<=\w) ?\w{0,3} ?")
_JOINT_OF_DETAIL = re.compile(r"(?<![.!。！]) ?[-–—,:，：]? ?\w{0,3} ?")
_BARE_USER = re.compile(r"^[Uu]ser\b")
_QUESTION_MARK = re.compile(r"[^.!。！]? ?[?？]")
_CONSTRAINT, _TASK = labels.TYPES.index(MemoryType.USER_CONSTRAINT), labels.TYPES.index(MemoryType.TASK_RESULT)


class Reader:
    def __init__(self, trunk: Trunk) -> None:
        self.tagger = Tagger(trunk)

    def read(self, turns: Sequence[Turn]) -> list[Reading]:
        return [reading_of(turn, tagged) for turn, tagged in zip(turns, self.tagger.tag(turns), strict=True)]

    def might_state(self, turn: Turn, places: Sequence[Place]) -> list[bool]:
        """For each place, whether it may be more than a question, a quotation, a supposition or a one-off request."""
        (tagged,) = self.tagger.tag([turn])
        quoted, inside = quotations(turn.text), chances(tagged.scores[:, labels.INSIDE])
        rows = ([row for row, token in enumerate(tagged.places) if _touches(token, [place])] for place in places)
        return [
            not (_lies_within(place, quoted) or _is_asked_or_supposed(turn, place))
            and (not found or float(inside[found].mean()) >= _LEAST_CHANCE_VOUCHED_FOR)
            for place, found in zip(places, rows, strict=True)
        ]

    def describe(self, text: str, at: datetime, speaker: str | None = None) -> Claim:
        """A text that is to be kept as it stands, with its type, subject and attribute."""
        words = text.removeprefix(f"{speaker}: ") if speaker else text
        turn = Turn(words[:_LONGEST_DESCRIBED], False, speaker, at)
        (tagged,) = self.tagger.tag([turn])
        spans = list(statements(tagged, turn.text))
        if not spans and tagged.places:
            spans = [span_of(tagged, slice(0, len(tagged.places)), turn.text)]
        # The caller vouches for it. But where nothing reads as a statement, the other scores mean nothing.
        is_personal = wording(turn.text, detect(turn.text)).is_personal
        least = _LEAST_CHANCE_VOUCHED_FOR if is_personal else LEAST_CHANCE_IMPERSONAL
        spans = [span._replace(chance=1) for span in spans if span.chance >= least]
        span = max(
            spans, key=lambda s: (_type(turn, s) == MemoryType.USER_CONSTRAINT, s.place[1] - s.place[0]), default=None
        )
        found = mention(tagged, span) if span and _about(span) in (About.PERSON, About.THING) else None
        claim = _claim(turn, turn.text, span, found and phrasing.words_at(turn, found[0]))
        if (
            claim.subject in (THE_USER, speaker)
            and not is_personal
            and (claim.type == MemoryType.USER_EVENT or not claim.attribute)
        ):
            claim.subject = None
        if claim.subject == THE_USER and claim.attribute == Attribute.ALLERGY and claim.polarity:
            claim.type = MemoryType.USER_CONSTRAINT
        elif need := self._need_of_the_user(turn):
            claim.type, claim.subject, claim.attribute = need.type, need.subject, need.attribute
        return claim.model_copy(update={"text": text, "span": (0, len(text)), "dates": resolve_dates(text, at.date())})

    def _need_of_the_user(self, turn: Turn) -> Claim | None:
        """Programs write of their user in the third person, and the reader knows needs in the first."""
        language, words = detect(turn.text), _BARE_USER.sub("The user", turn.text)
        if not opens_with(Cue.THE_USER, words, language):
            return None
        (reading,) = self.read([replace(turn, text=in_own_words(words, (), language))])
        needs = (claim for claim in reading.claims if claim.type == MemoryType.USER_CONSTRAINT)
        return next((need for need in needs if need.attribute != Attribute.INSTRUCTION), None)


def reading_of(turn: Turn, tagged: Tagged) -> Reading:
    blocks, quoted = foreign_blocks(turn.text), quotations(turn.text)
    if blocks:
        foreign = np.zeros(len(turn.text) + 1, np.bool_)
        for start, end in blocks:
            foreign[start:end] = True
        tagged.scores[foreign[[start for start, _ in tagged.places]], : labels.REQUEST.stop] = _RULED_OUT

    def is_own(span: Span) -> bool:
        return (
            span.place[0] < span.place[1] and not _lies_within(span.place, quoted) and not _touches(span.place, blocks)
        )

    requests = {} if turn.by_assistant else _requests(turn, tagged)
    requests = {name: own for name, spans in requests.items() if (own := list(filter(is_own, spans)))}
    forgets = [_forgetting(turn, span) for span in requests.get(Request.FORGET, ())]
    spans = [span for span in statements(tagged, turn.text) if is_own(span)]
    spans = [span for span in spans if not _touches(span.place, [claim.span for claim in forgets])]
    if Request.PLAY in requests:
        spans = [span for span in spans if span.place[1] <= requests[Request.PLAY][0].place[0]]
    surest = max((span.chance for span in spans), default=0)
    made = [(span.place, _fact(turn, tagged, span, _least_chance(turn, span.chance == surest))) for span in spans]
    made = list(_with_their_rests(turn, made))
    _pass_subjects_on(turn, [claim for _, claim in made if isinstance(claim, Claim)])
    claims = [claim for _, claim in made if isinstance(claim, Claim)]
    refused = [(place, reason) for place, reason in made if isinstance(reason, str)]
    return Reading(within_limit([*claims, *forgets], turn), next(iter(requests), None), refused)


def _with_their_rests(turn: Turn, made: list[tuple[Place, Claim | str]]) -> Iterator[tuple[Place, Claim | str]]:
    """What goes on in a fact's sentence and cannot stand alone is its rest: a list's end, or an amount."""
    last: Claim | str = ""
    for place, found in made:
        if isinstance(last, Claim) and found in (_UNCLEAR, _UNNAMED) and _is_rest(turn, last, place):
            last.text += turn.text[last.span[1] : place[1]]
            last.span, last.terms = (last.span[0], place[1]), sorted({*last.terms, *analyze(turn.text[slice(*place)])})
            last.dates = resolve_dates(turn.text[slice(*last.span)], turn.at.date())
        else:
            yield place, found
            last = found


def _is_rest(turn: Turn, fact: Claim, place: Place) -> bool:
    said = wording(turn.text[slice(*place)], None)
    if said.numbers and _JOINT_OF_DETAIL.fullmatch(turn.text, fact.span[1], place[0]):
        return True
    # What a need rules out belongs with it.
    joint = _JOINT_OF_CLAUSES if fact.type == MemoryType.USER_CONSTRAINT else _JOINING_WORD
    return not said.opens_with_pronoun and bool(joint.fullmatch(turn.text, fact.span[1], place[0]))


def _pass_subjects_on(turn: Turn, claims: list[Claim]) -> None:
    """A need with no subject, in the sentence of another person's fact, is that person's."""
    for before, claim in pairwise(claims):
        is_need = (
            claim.type == MemoryType.USER_CONSTRAINT and claim.attribute != Attribute.INSTRUCTION and claim.language
        )
        is_anothers = before.subject not in (None, THE_USER, turn.speaker) and before.type == MemoryType.USER_PROFILE
        words = turn.text[slice(*claim.span)]
        goes_on = _JOINT_OF_CLAUSES.fullmatch(turn.text, before.span[1], claim.span[0])
        if is_need and is_anothers and goes_on and not wording(words, claim.language).is_personal:
            claim.type, claim.subject = MemoryType.USER_PROFILE, before.subject
            claim.text = phrasing.standing_alone(words, before.subject, turn.speaker)


def within_limit(claims: list[Claim], turn: Turn) -> list[Claim]:
    """Of too many, no repeats; requests to forget and constraints first, then those nearest to the turn's ends."""
    if len(claims) <= MOST_FACTS:
        return claims

    def rank(claim: Claim) -> tuple[bool, bool, int]:
        return (
            not claim.forgets,
            claim.type != MemoryType.USER_CONSTRAINT,
            min(claim.span[0], len(turn.text) - claim.span[1]),
        )

    distinct = {claim.text: claim for claim in claims}.values()
    return sorted(sorted(distinct, key=rank)[:MOST_FACTS], key=lambda claim: (claim.forgets, claim.span))


def _requests(turn: Turn, tagged: Tagged) -> dict[Request, list[Span]]:
    return {
        name: [span for span in marked(tagged, column, turn.text) if span.chance >= LEAST_CHANCE_OF_REQUEST[name]]
        for column, name in enumerate(labels.REQUESTS, labels.REQUEST.start)
    }


def _touches(place: Place, others: Sequence[Place]) -> bool:
    return any(start < place[1] and place[0] < end for start, end in others)


def _lies_within(place: Place, others: Sequence[Place]) -> bool:
    return any(start <= place[0] < end and place[1] <= end + 1 for start, end in others)


def _is_asked_or_supposed(turn: Turn, place: Place) -> bool:
    """The end of a question, or what follows an "if", can read like a statement."""
    start, end = place
    word_before = "".join(turn.text[max(start - 12, 0) : start].split()[-1:])
    return bool(_QUESTION_MARK.match(turn.text, end - 1)) or wording(word_before, None).is_supposed


def _forgetting(turn: Turn, span: Span) -> Claim:
    words = turn.text[slice(*span.place)]
    text = phrasing.standing_alone(words, None, turn.speaker)
    return _claim(turn, words, None).model_copy(update={"text": text, "span": span.place, "forgets": True})


def _is_between_people(turn: Turn) -> bool:
    return bool(turn.speaker) and not turn.by_assistant and not (turn.before and turn.before.by_assistant)


def _least_chance(turn: Turn, is_surest: bool) -> float:
    if _is_between_people(turn):
        return LEAST_CHANCE_BETWEEN_PEOPLE
    return LEAST_CHANCE if is_surest else LEAST_CHANCE_OF_FURTHER


def _fact(turn: Turn, tagged: Tagged, span: Span, least: float) -> Claim | str:
    """Or why it is none."""
    place = phrasing.completed(turn.text, span.place)
    words, is_bare = turn.text[slice(*place)], span.means[labels.BARE] > 0
    least = _LEAST_CHANCE_OF_ALLERGY if _is_own_allergy(turn, span) else least
    if span.chance < least:
        return f"The reader is too unsure that it is worth keeping ({span.chance:.2f})."
    if len(words) > _LONGEST_FACT:
        return "It is too long for one fact."
    if _is_asked_or_supposed(turn, place):
        return "It is asked or supposed, not stated."
    # What is left of a secret is worth nothing, but for the address around a URL's password.
    if REDACTED in words.replace(f":{REDACTED}@", ""):
        return "It held a secret."
    language = detect(words)
    said, named, lead = wording(words, language), None, None
    refers = _about(span) is not About.SPEAKER or said.opens_with_pronoun
    if refers and (found := mention(tagged, span)):
        is_inside = found[0][0] >= place[0]
        named = phrasing.words_at(turn, found[0]) if is_inside or found[1] >= _LEAST_CHANCE_OF_MENTION else None
        lead = None if is_inside else named
    if is_bare:
        if not (lead := phrasing.question_before(turn)) or asks_for_secret(lead):
            return "It is a bare answer, with no question that could be kept with it."
    elif refers and not named and (said.opens_with_pronoun or not said.is_personal):
        return _UNNAMED
    claim = _claim(turn, f"{lead or ''} {words}", span, named)
    is_instruction = claim.attribute == Attribute.INSTRUCTION and _types(turn, span).argmax() == _CONSTRAINT
    if is_instruction and (claim.type != MemoryType.USER_CONSTRAINT or (words.isascii() and " " not in words)):
        return "It is an instruction that may be meant for this once."
    if is_instruction and _LAUGHTER.match(turn.text, place[1]):
        return "It is an instruction that is said with a laugh."
    if is_instruction and _is_between_people(turn) and span.chance * span.wholeness < least:
        return _UNCLEAR
    # In a language whose "I" is not known, the reader's word must do.
    is_own = not language and claim.subject and claim.attribute and not refers and "://" not in words
    is_personal = said.is_personal or bool(is_own and len(words.splitlines()) == 1 and len(said.words) > 2)
    if not (is_bare or is_instruction) and _is_fragment(turn, claim, span, words, is_personal, least):
        return _UNCLEAR
    claim.for_today = bool(span.means[labels.TODAY] > 0)
    if claim.for_today and DateRange(turn.at.date(), turn.at.date()) not in claim.dates:
        return "It holds for this conversation only."
    if claim.attribute == Attribute.ALLERGY and language and not (said.is_personal or lead or named):
        lead = phrasing.sentence_naming_someone(turn.text, place[0])
    claim.text, claim.span = phrasing.standing_alone(words, lead, turn.speaker), place
    return claim


def _is_fragment(turn: Turn, claim: Claim, span: Span, words: str, is_personal: bool, least: float) -> bool:
    """A clause with no "I" in it, or with doubtful ends, is often a piece of something else, and needs more."""
    undated = words
    for start, end in (found.span for found in reversed(find_dates(words, turn.at.date()))):
        undated = undated[:start] + undated[end:]
    substance = wording(undated, claim.language).words
    if len(substance) < (1 if is_personal or claim.type == MemoryType.USER_CONSTRAINT else 2):
        return True
    if claim.attribute == Attribute.ALLERGY and len(substance) < 2 and claim.language == "en":
        return True  # It does not say to what. German says both in one word.
    if claim.type == MemoryType.USER_CONSTRAINT:
        return False  # It has cleared a higher bar.
    return span.chance * span.wholeness < (least if is_personal else max(least, LEAST_CHANCE_IMPERSONAL))


def _claim(turn: Turn, words: str, span: Span | None, named: str | None = None) -> Claim:
    language = detect(words)
    claim = Claim(
        text=words,
        language=language,
        polarity=not wording(words, language).is_negated,
        dates=resolve_dates(words, turn.at.date()),
        terms=sorted(set(analyze(words))),
        reader=VERSION,
    )
    if span:
        claim.type, claim.confidence = _type(turn, span), round(span.chance, 2)
        claim.attribute = labels.ATTRIBUTES[span.means[labels.ATTRIBUTE].argmax()]
        claim.topics = [name for name, score in zip(labels.TOPICS, span.means[labels.TOPIC], strict=True) if score > 0]
        if named and _about(span) in (About.PERSON, About.THING):
            claim.subject = phrasing.subject_of(named)
        elif claim.type not in (MemoryType.DOMAIN_KNOWLEDGE, MemoryType.TASK_RESULT):
            claim.subject = turn.speaker or THE_USER
    return claim


def _about(span: Span) -> About:
    return About(int(span.means[labels.ABOUT].argmax()))


def _types(turn: Turn, span: Span) -> Vectors:
    """The chance of each type. Only an assistant has task results, and has nothing else."""
    odds = np.exp(span.means[labels.TYPE] - span.means[labels.TYPE].max())
    odds[(np.arange(len(odds)) == _TASK) != turn.by_assistant] = 0
    shares: Vectors = odds / max(odds.sum(), 1e-30)
    return shares


def _is_own_allergy(turn: Turn, span: Span) -> bool:
    """By its word and by its attribute. This one fact costs more to miss than to get wrong."""
    is_typed = (
        labels.ATTRIBUTES[span.means[labels.ATTRIBUTE].argmax()] == Attribute.ALLERGY and _about(span) is About.SPEAKER
    )
    return is_typed and names_allergy(turn.text[slice(*span.place)])


def _type(turn: Turn, span: Span) -> MemoryType:
    if turn.by_assistant:
        return MemoryType.TASK_RESULT
    shares = _types(turn, span)
    least = LEAST_CHANCE_OF_CONSTRAINT
    if _is_own_allergy(turn, span):
        words = turn.text[slice(*span.place)]
        said = wording(words, detect(words))
        if said.is_personal and not (said.is_negated or said.tenses):
            least = _LEAST_CHANCE_OF_ALLERGY_AS_NEED
    if shares[_CONSTRAINT] * span.chance < least or _about(span) is About.PERSON:
        shares[_CONSTRAINT] = 0
    return labels.TYPES[shares.argmax()]
