"""Joins neighbouring statements that tell of one change: "I left Acme, I'm at Borealis now"."""

from nightfold.language.extraction.statement import Statement
from nightfold.language.extraction.tokens import any_has, terms

_PLACES = "residence", "employer"
_PLAIN = None, "own", "use"


def folded(statements: list[Statement]) -> list[Statement]:
    """Without those that only end or announce what a neighbour states. That neighbour takes over what they tell."""
    kept = []
    for place, statement in enumerate(statements):
        later, earlier = statements[place + 1 : place + 2], statements[max(place - 1, 0) : place]
        if statement.forced or statement.instruction:
            kept.append(statement)
        elif heir := next((other for other in later + earlier if _is_replaced(statement, other)), None):
            heir.replaces += terms(statement.frame.value or statement.frame.objects)
            _hand_down(statement, heir)
        elif later and _announces(statement, later[0]):
            _join(statement, later[0])
            _hand_down(statement, later[0])
        else:
            kept.append(statement)
    return kept


def _may_follow(statement: Statement, heir: Statement) -> bool:
    new = heir.frame
    if not new.polarity or new.tense != "present" or heir.instruction or new.subject in {"you", "other", "it"}:
        return False
    return terms(statement.frame.who) == terms(new.who)


def _is_replaced(statement: Statement, heir: Statement) -> bool:
    old, new = statement.frame, heir.frame
    cued = bool(heir.cues - {"addition"})
    was = old.tense == "past" and old.has("former", "copula")
    if not (old.ended or (cued and (was or not old.polarity))) or not _may_follow(statement, heir):
        return False
    if old.attribute not in _PLAIN or new.attribute in _PLACES:
        unspecific = (not old.verb and not old.attribute) or (not new.verb and not new.attribute and not new.topic)
        return new.attribute == old.attribute != "allergy" or (
            unspecific and "allergy" not in (old.attribute, new.attribute)
        )
    kinds = {kind for token in old.objects for kind in token.kinds} - {"kind:number", "kind:day"}
    if new.has(*kinds) or (old.verb and new.verb and old.verb.lemma == new.verb.lemma):
        return True
    if len(old.objects) > 2 or len(new.objects) > 4:
        return False
    parallel = {token.word for token in old.tokens if token.has("preposition")} & {token.word for token in new.tokens}
    plain = (not old.verb or old.verb.has("light")) and (not new.verb or new.verb.has("usage", "single"))
    return (
        plain and not new.topic and not old.has("kind:drink", "kind:alcohol", "kind:meat") and (cued or bool(parallel))
    )


def _announces(statement: Statement, heir: Statement) -> bool:
    """Whether it says that something changed, and leaves the rest to the next: "switched gyms"."""
    old, new = statement.frame, heir.frame
    if not old.has("change") or not old.polarity or old.value or statement.tail or old.has("to"):
        return False
    if old.tense != "present" or not _may_follow(statement, heir):
        return False
    nouns, repeated = [*old.topic, *old.objects], {token.lemma for token in new.tokens}
    if all(token.lemma in statement.words.rules or token.lemma in repeated for token in nouns):
        return True
    short = len(nouns) <= (2 if statement.words.spaced else 4) and not any_has(nouns, "product", "partner")
    goes_on = bool(heir.cues & {"now", "change"}) or new.subject == "dropped"
    return short and goes_on and not new.topic and (new.attribute in _PLAIN or not any_has(nouns, "person"))


def _join(announcement: Statement, heir: Statement) -> None:
    nouns = announcement.frame.topic or announcement.frame.objects
    if heir.frame.attribute not in _PLAIN or _place_attribute(announcement):
        return
    if set(terms(nouns)) <= set(terms(heir.frame.tokens)):
        return
    whole = heir.reworded(announcement.text + (", " if heir.words.spaced else "，") + heir.text)
    heir.text, heir.frame, heir.span = whole.text, whole.frame, (announcement.span[0], heir.span[1])
    heir.frame.topic, heir.frame.announced, heir.frame.attribute = nouns, True, None


def _hand_down(statement: Statement, heir: Statement) -> None:
    heir.cues.add("change")
    new = heir.frame
    names = [token for token in new.objects if not token.has("known")]
    if (attribute := _place_attribute(statement)) and names and not (new.attribute or new.verb or new.topic):
        new.attribute, new.value = attribute, names


def _place_attribute(statement: Statement) -> str | None:
    rules = (rule for token in statement.frame.tokens for rule in statement.words.rules.get(token.lemma, ()))
    return next((rule.attribute for rule in rules if rule.attribute in _PLACES), None)
