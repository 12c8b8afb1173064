"""Finds whom or what a statement is about: the speaker, another person, or a thing."""

from itertools import takewhile

from nightfold.language.extraction.frame import Frame
from nightfold.language.extraction.tokens import FINITE, PEOPLE, Token, any_has, find, lead
from nightfold.language.extraction.vocabulary import Vocabulary

_PREDICATES = (*FINITE, "colon", "negation", "ended", "verb", "wish", "maybe_past", "future")
_AFTER_A_NAME = (*_PREDICATES, "adverb", "now", "change", "possessive", "maybe_third_person", "habit")
_LONGEST_TOPIC = 10
_LONGEST_UNSPACED_NAME = 3


def find_subject(frame: Frame, words: Vocabulary) -> None:
    tokens = frame.tokens
    start = lead(tokens)
    while start < len(tokens) - 1 and tokens[start].has("date"):
        start += 1 + lead(tokens[start + 1 :])
    first = tokens[start : start + 1]
    if (speaker := _speaker_place(tokens, start, words)) is not None:
        frame.subject, frame.named = "self", [tokens[speaker]]
        frame.rest = (tokens[:speaker] if words.verb_last else []) + tokens[speaker + 1 :]
    elif any_has(first, "anyone") and _is_done_by_anyone(frame):
        frame.rest = tokens[start + 1 :]
    elif any_has(first, "you", "other", "it") and not any_has(first, "article") and not _counts_time(tokens, start):
        frame.subject = "you" if any_has(first, "you") else "other" if any_has(first, "other") else "it"
        frame.named, frame.rest = first, tokens[start + 1 :]
    else:
        frame.rest = tokens
        if first and not _follows_preposition(tokens, start) and not any_has(first, "it"):
            _find_nouns(frame, *_subject_first(tokens, start, words), words)


def _is_done_by_anyone(frame: Frame) -> bool:
    """In "they moved my appointment" or "they put us on nights", who did it is beside the point."""
    if (change := find(frame.tokens, "change", "ended")) is None:
        return frame.has("me") and not frame.has("copula")
    return frame.has("my", "me", "article") or any(token.terms for token in frame.tokens[change + 1 : change + 2])


def _speaker_place(tokens: list[Token], start: int, words: Vocabulary) -> int | None:
    if any_has(tokens[start : start + 1], "user") and not tokens[start].has("possessive"):
        return start
    if (place := find(tokens, "self")) is None:
        return None
    before, after = tokens[:place], tokens[place + 1 :]
    if not words.spaced:
        # Here the pronoun is its own possessive: 我妈妈, 我邮箱是.
        nouns = after[: find(after, "copula") or 0]
        owns = any_has(after[:1], *PEOPLE) or bool(nouns and nouns[-1].terms and not any_has(nouns, "have"))
        return None if owns or any_has(before, *PEOPLE, "other", "you") else place
    if words.verb_last:
        return None if any_has(before, "subordinate") and place > 2 else place
    return None if any_has(before, *FINITE, "third_person", "reported", "it", "other") else place


def _follows_preposition(tokens: list[Token], start: int) -> bool:
    before = [token for token in tokens[:start] if not token.has("article", "indefinite", "title")]
    return any_has(before[-1:], "preposition")


def _subject_first(tokens: list[Token], start: int, words: Vocabulary) -> tuple[list[Token], int]:
    """The tokens in plain order, and where the subject starts."""
    if words.verb_last and words.spaced and start and tokens[start].has("copula", "auxiliary", "verb"):
        # "Jetzt wohnt meine Schwester in Graz".
        owner = start + 1 + lead(tokens[start + 1 :])
        if any_has(tokens[owner : owner + 1], "my"):
            end = next((place + 1 for place in range(owner, len(tokens)) if tokens[place].terms), owner + 1)
            return [*tokens[owner:end], *tokens[: start + 1], *tokens[end:]], 0
    # "Tom is my manager".
    copula = find(tokens, "copula") or 0
    value, after = tokens[start:copula], tokens[copula + 1 :]
    after = after[lead(after) :]
    if words.verb_last and not value and (mine := find(after, "my")):
        value, after = after[:mine], after[mine:]
    if value and any_has(after[:1], "my") and not any_has(value, "my", "self") and not any_has(after, "preposition"):
        nouns = [token for token in after if token.terms]
        return [after[0], *nouns, tokens[copula], *value, *(token for token in after[1:] if not token.terms)], 0
    return tokens, start


def _find_nouns(frame: Frame, tokens: list[Token], start: int, words: Vocabulary) -> None:
    determined = tokens[start].has("my") or any_has(tokens[:start], "article")
    end = _person_end(tokens, start, words)
    if words.spaced and not determined and end - start > 1 and not tokens[end - 1].has("capital", *PEOPLE):
        end = 0  # "Dog food", not a dog called Food.
    if end:
        frame.subject, frame.named = "person", tokens[start:end]
        frame.who = [token for token in frame.named if token.terms]
        topic_end = _topic_end(tokens, end, words, determined=determined)
        owns = tokens[end - 1].has("possessive") or (tokens[end - 1].has("maybe_third_person") and frame.has("change"))
        if not owns and not any_has(tokens[topic_end : topic_end + 1], "copula", "colon"):
            topic_end = end
        frame.topic, frame.rest = [token for token in tokens[end:topic_end] if token.terms], tokens[topic_end:]
    else:
        end = _topic_end(tokens, start, words, determined=determined)
        topic = [token for token in tokens[start:end] if token.terms]
        a_time = any_has(topic[:1], "kind:number") and all(t.has("kind:number", "clock", "unit") for t in topic)
        if topic and not a_time:
            frame.subject, frame.named, frame.topic, frame.rest = "thing", tokens[start:end], topic, tokens[end:]
        elif end := _label_end(tokens, start):
            frame.subject, frame.topic, frame.rest, frame.announced = "thing", tokens[start:end], tokens[end:], True


def _person_end(tokens: list[Token], start: int, words: Vocabulary) -> int:
    """The end of "my older sister Maren", or 0."""
    for place, token in enumerate(tokens[start : start + 4], start):
        if token.has(*PEOPLE):
            after = tokens[place + 1 : place + 3]
            if any_has(after[:1], "several") or token.has("verb"):
                return 0
            return place + 1 + (not token.has("possessive") and _starts_with_name(after, words))
        if token.has(*_PREDICATES, "preposition", "indefinite", "maybe_gerund"):
            break
    return 0


def _starts_with_name(tokens: list[Token], words: Vocabulary) -> bool:
    if len(tokens) < 2 or not tokens[0].terms or tokens[0].has("known", "kind:number", "date"):
        return False
    if words.spaced:
        return tokens[0].has("possessive") or tokens[1].has(*_AFTER_A_NAME)
    return len(tokens[0].word) <= _LONGEST_UNSPACED_NAME and not tokens[1].has("article")


def _topic_end(tokens: list[Token], start: int, words: Vocabulary, *, determined: bool) -> int:
    """Where the subject's nouns end and the predicate begins. `start` if the subject was left out."""
    window = tokens[start : start + _LONGEST_TOPIC]
    for place, token in enumerate(window):
        if token.has("copula", "colon") or _begins_change(window, place, words):
            return start + place
        after_noun = place and words.spaced and not window[place - 1].has("my", "article")
        if token.has("have", "auxiliary", "ended") or (after_noun and token.has("third_person", "past")):
            break
    if not window or (not determined and (window[0].has(*_PREDICATES, "change") or window[0].lemma in words.rules)):
        return start
    for place, token in enumerate(window):
        changes = token.has("change") and not token.has("adjective")
        predicates = changes or token.has(*_PREDICATES, "maybe_third_person") or token.lemma in words.rules
        if predicates and any(earlier.terms for earlier in window[:place]):
            return start + place
    return start


def _begins_change(window: list[Token], place: int, words: Vocabulary) -> bool:
    """The verb of "rent went up" and "Miete wurde erhöht", whose subject could be taken for a verb."""
    if not place or not words.spaced or not window[0].terms:
        return False
    if words.verb_last:
        return window[place].has("auxiliary")
    changes = window[place].has("change") and not window[place].has("adjective")
    return place == 1 and changes and not window[0].has("past", "gerund")


def settle_subject(frame: Frame) -> None:
    """Second thoughts, once the predicate is known."""
    if frame.subject == "person" and not frame.topic and _names_someone(frame):
        frame.subject, frame.topic, frame.who = "thing", frame.who, []
        frame.attribute, frame.value, frame.verb = None, [], None
    elif frame.subject == "thing" and frame.topic and frame.attribute not in {None, "use"}:
        if frame.head in frame.rest:
            # "Tom is allergic to nuts" has a subject; "peanut allergy here" has none.
            bare = frame.attribute == "allergy" and frame.rest[0] is frame.head
            frame.subject, frame.who, frame.topic = ("dropped", [], []) if bare else ("person", frame.topic, [])
    elif not frame.attribute and any_has(frame.rest, "change"):
        if not frame.topic or frame.who or any_has(frame.rest, "my"):
            frame.topic = _changed_thing(frame.rest) or frame.topic
        if any_has(frame.who, "role"):
            # "The landlord put the rent up" is about the rent, and "my dentist changed" about who that is.
            frame.subject, frame.topic, frame.who = "thing", frame.topic or frame.who, []


def _names_someone(frame: Frame) -> bool:
    """Whether it tells who someone is, as "my dentist is Dr. Halvorn" does and "my dentist is German" does not."""
    if any_has(frame.rest, "naming") or frame.attribute == "name":
        return True
    first = next((token for token in frame.rest if token.terms), None)
    if first is None or first.has("known", "kind:number") or frame.remark:
        return False
    bare = any_has(frame.rest, "copula", "colon") and not any_has(frame.rest, "indefinite", "preposition", "adverb")
    return bare and len(frame.who) == 1 and frame.who[0].has("role", "partner")


def _changed_thing(rest: list[Token]) -> list[Token]:
    """The "editor" of "switched my editor to neovim", or of "got a new editor"."""
    changed = rest[: find(rest, "to") or 0]
    nouns = [t for t in changed[find(changed, "my", "article") :] if t.terms and not t.has("date", "light", "vague")]
    if nouns or (new := find(rest, "adjective") or find(rest, "my")) is None:
        return nouns
    return list(takewhile(lambda token: token.terms and not token.has("product"), rest[new + 1 :]))


def _counts_time(tokens: list[Token], start: int) -> bool:
    """Whether a "this" only begins "these two months"."""
    return any_has(tokens[start + 1 : start + 2], "kind:number", "unit")


def _label_end(tokens: list[Token], start: int) -> int:
    """The end of the noun in "budget 500", which has no verb. 0 for any other clause."""
    nouns = list(takewhile(lambda token: token.terms and not token.kinds and not token.has("unit"), tokens[start:]))
    rest = tokens[start + len(nouns) :]
    if not 0 < len(nouns) <= 3 or any_has(tokens, *_PREDICATES, "preposition") or not any_has(rest, "kind:number"):
        return 0
    return start + len(nouns)
