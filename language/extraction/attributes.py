"""Finds the attributes that have many wordings, such as a home or an employer, by the lexicon's rules."""

from collections.abc import Iterator

from nightfold.language.extraction.frame import Frame
from nightfold.language.extraction.tokens import FINITE, PEOPLE, Token, any_has
from nightfold.language.extraction.vocabulary import Rule, Vocabulary

_NAMED = frozenset({"residence", "employer", "occupation", "origin", "name", "nickname"})
_NOT_A_NAME = "kind:number", "kind:day", "kind:daytime", "kind:email", "date", "vague", "unit", "nowhere"


def find_attribute(frame: Frame, words: Vocabulary) -> None:
    for head, rule in _candidates(frame, words):
        value = _value(frame, head, rule, words) if rule.valued else []
        if value or not rule.valued:
            frame.attribute, frame.head, frame.value = rule.attribute, head, value
            frame.verb = None if head is frame.verb else frame.verb
            frame.topic = [token for token in frame.topic if token is not head]
            return


def _candidates(frame: Frame, words: Vocabulary) -> Iterator[tuple[Token, Rule]]:
    """An allergy first, then rules whose head stands where the predicate does, then those that match anywhere."""
    matches = [(token, rule) for token in frame.tokens for rule in words.rules.get(token.lemma, ())]
    if not matches:
        return
    heads = frame.topic[:] if len(frame.topic) == 1 and not frame.remark else []
    for token in frame.rest:
        heads.append(token)
        if token.terms and not token.has("light", "usage", "date"):
            break
    if words.verb_last:
        heads += [token for token in frame.rest if token is frame.verb]
        heads += [token for token in frame.rest if token.terms or token.has("change")][-1:]
    yield from (match for match in matches if match[1].attribute == "allergy")
    yield from (match for head in heads for match in matches if match[0] is head)
    yield from (match for match in matches if match[1].anywhere)


def _value(frame: Frame, head: Token, rule: Rule, words: Vocabulary) -> list[Token]:
    tokens = frame.tokens
    at = tokens.index(head)
    if not rule.markers:
        return value_after(tokens, at, rule.attribute, head, bare=True)
    for place in range(0 if words.verb_last else at + 1, len(tokens)):
        token = tokens[place]
        if not words.spaced and place > at + 1 and tokens[place - 1].terms:
            break  # 上班路上在修地铁: this marker belongs to another verb.
        infinitive = token.has("to") and not words.verb_last and not frame.has("change", "mover")
        if token.word.rpartition(" ")[2] in rule.markers and (not infinitive or rule.attribute == "like"):
            value = value_after(tokens, place, rule.attribute, head)
            # "Moved to the couch" and "started at the gym" name no town and no firm.
            common = head.has("change", "now") and not words.verb_last and any_has(tokens[place + 1 :][:1], "article")
            if value and (not common or value[0].has("capital", "kind:country", "kind:occupation")):
                return value
        elif head.has("change") and token.terms and not token.has("date") and not words.verb_last:
            break  # "Moved the repository to GitLab" moves nobody.
    return []


def value_after(
    tokens: list[Token], place: int, attribute: str, head: Token | None = None, *, bare: bool = False
) -> list[Token]:
    """The run of nouns after a marker, unless it cannot be this attribute's value, as in "work at night"."""
    value: list[Token] = []
    proper = attribute in {"residence", "origin", "name"} or (attribute == "employer" and bare)
    for token in tokens[place + 1 :]:
        if token is head or (value and token.start == value[-1].end and token.has("light", "usage", "single")):
            break
        if token.terms and (attribute == "birthday" or not token.has("date")):
            value.append(token)
        elif (
            value or token.has("preposition", "comma", "my", "anaphor", "other") or (proper and token.has("indefinite"))
        ):
            break
    return value if value and _fits(value, attribute) else []


def _fits(value: list[Token], attribute: str) -> bool:
    first = value[0]
    if attribute == "age":
        return len(value) == 1 and first.word.isdigit()
    # Without spaces, a short common word is often just the first character of a name: 天津.
    starts_name = len(first.word) == 1 and len(value) > 1 and first.end == value[1].start and not value[1].has("known")
    if attribute not in _NAMED or starts_name:
        return True
    if attribute == "residence" and first.has("product", "kind:drink", "kind:diet"):
        return False
    return not first.has(*_NOT_A_NAME) and (attribute == "occupation" or not first.has(*PEOPLE))


def infer_attribute(frame: Frame, words: Vocabulary) -> None:
    """Attributes that the value alone gives away: "I'm 34", "I'm Emma", "I'm a nurse"."""
    content = [token for token in frame.rest if token.terms and not token.has("light", "date")]
    if frame.attribute or frame.topic or frame.verb or frame.remark or not content:
        return
    if any_has(frame.rest, "have") and not any_has(frame.rest, "copula"):
        frame.attribute = None if any_has(frame.rest, "past", "maybe_past") else "own"
        return
    verbless = frame.subject == "dropped" and len(content) > 1 and not frame.has(*FINITE)
    if not verbless and not any_has(frame.rest, "copula", "light", "change"):
        return
    if len(content) == 1 and not any_has(frame.rest, "preposition", "indefinite"):
        if content[0].word.isdigit() and len(content[0].word) < 3:
            frame.attribute = "age"
        elif frame.subject == "self" and content[0].has("capital") and not content[0].has("known", "maybe_quality"):
            frame.attribute, frame.value, frame.inferred = "name", content, True
    if not frame.attribute and (job := _job_title(frame, content, words)):
        frame.attribute, frame.value, frame.inferred = "occupation", job, True


def _job_title(frame: Frame, content: list[Token], words: Vocabulary) -> list[Token]:
    job = next((token for token in content[:4] if token.has("kind:occupation")), None)
    if job is None:
        return []
    before = [token for token in frame.rest if token.start < job.start]
    if words.spaced and any_has(before, "preposition", "my"):
        return []
    start = max((token.end for token in before if not token.terms or token.has("light")), default=0)
    return [token for token in content if start <= token.start <= job.start]


def named_place(frame: Frame, attribute: str) -> list[Token]:
    """The first name after a preposition of place."""
    for place, token in enumerate(frame.tokens):
        if token.has("workplace" if attribute == "employer" else "locative"):
            value = value_after(frame.tokens, place, attribute)
            if value and not value[0].has("known"):
                return value
    return []
