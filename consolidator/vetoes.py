"""What no verdict of the judge can override. These are exact, and so stay in code."""

import re
from collections import Counter
from datetime import timedelta

from nightfold.language.wording import Wording, spelling, wording
from nightfold.schemas.stored import Relation, StoredMemory

# Of two undated events further apart than this, the second is another occasion.
_ONE_OCCASION = timedelta(days=14)
_LONG_AGO = timedelta(days=400)
_LONGEST_JUDGED = 600
_ROOT, _LEAST_SHARED = 5, 0.5
# The reader may miss one, and no allergy is to hang on that.
_ALLERGY = re.compile(
    "all?[eé]r[gj]|anaph[yi]la|intoler|unverträg|uczul|аллерг|过敏|過敏|アレルギ|알레르", re.IGNORECASE
)


def wording_of(fact: StoredMemory) -> Wording:
    return wording(fact.words, fact.language)


def are_comparable(earlier: StoredMemory, later: StoredMemory) -> bool:
    if earlier.key or later.key or earlier.dropped or later.dropped or earlier.forgets:
        return False
    if (earlier.temporary or later.temporary) and not later.forgets:
        return False
    # A request to forget is the one thing that passes between a project and the facts of none.
    if earlier.project != later.project and not (later.forgets and None in (earlier.project, later.project)):
        return False
    if max(len(earlier.text), len(later.text)) > _LONGEST_JUDGED:
        return is_repeat(earlier, later)
    return earlier.speaker == later.speaker


def is_repeat(one: StoredMemory, two: StoredMemory) -> bool:
    """The very same words need no judge."""
    return spelling(one.text) == spelling(two.text) and _same_circumstances(one, two)


def may_be_same(one: StoredMemory, two: StoredMemory) -> bool:
    if not _same_circumstances(one, two) or _subjects_differ(one, two):
        return False
    first, second = wording_of(one), wording_of(two)
    if (first.numbers, first.is_negated, first.tenses) != (second.numbers, second.is_negated, second.tenses):
        return False
    if _exact_words_beyond(first, second) and _exact_words_beyond(second, first):
        return False
    if not share_most_words(first, second):
        return False
    # "From Rome to Oslo" and "from Oslo to Rome" differ only in order. Of oneself, one says a thing in any order.
    names_only = is_personal(one) or is_personal(two)
    return _shared_order(first, second, names_only) == _shared_order(second, first, names_only)


def strongest_replacement(earlier: StoredMemory, later: StoredMemory) -> Relation | None:
    """The most that the later fact may do to the earlier."""
    if _in_one_turn(earlier, later) or _subjects_differ(earlier, later) or _looks_far_back(earlier, later):
        return None
    if later.undated and not earlier.undated:
        return None
    if later.role == "assistant" and earlier.attribute != later.attribute:
        return None
    # At the same moment nothing tells which is the newer. An assistant may be wrong about its user. And words
    # that were only added or left out are more often a detail than a change.
    unsure = earlier.stated_at == later.stated_at or (later.role == "assistant" != earlier.role)
    # What was done stays done, and a constraint gives way only to its like.
    unsure |= earlier.type == "task_result" or (
        earlier.type == "user_constraint" != later.type and earlier.attribute != later.attribute
    )
    # "I don't live alone any more" denies no town.
    if later.attribute in ("residence", "employer") and earlier.polarity and not later.polarity:
        unsure |= len(wording_of(earlier).stems & wording_of(later).stems) < 2
    unsure |= is_contained(earlier, later) and may_be_same(earlier, later)
    return Relation.PROBABLY_REPLACES if unsure or is_allergy(earlier) else Relation.REPLACES


def names_another_value(fact: StoredMemory, request: StoredMemory) -> bool:
    """A request to forget the move to Lisbon is none to forget Berlin."""
    one, two = wording_of(fact), wording_of(request)
    stated, asked = ({word.stem for word in text.words[1:] if word.is_exact} for text in (one, two))
    return bool(stated and asked) and stated.isdisjoint(two.stems) and asked.isdisjoint(one.stems)


def is_contained(one: StoredMemory, two: StoredMemory) -> bool:
    """One has no word that the other lacks."""
    first, second = wording_of(one).stems, wording_of(two).stems
    return first <= second or second <= first


def is_allergy(fact: StoredMemory) -> bool:
    names_one = fact.attribute == "allergy" or bool(_ALLERGY.search(fact.text))
    return names_one and (fact.polarity or fact.type == "user_constraint")


def is_personal(fact: StoredMemory) -> bool:
    return fact.subject in ("user", fact.speaker or "user") or wording_of(fact).is_personal


def _same_circumstances(one: StoredMemory, two: StoredMemory) -> bool:
    if one.project != two.project or one.temporary or two.temporary:
        return False
    if (one.dates, one.attachments, one.role == "assistant") != (two.dates, two.attachments, two.role == "assistant"):
        return False
    happened = not one.dates and not {"user_event", "task_result"}.isdisjoint(map(_type_read, (one, two)))
    return not happened or abs(one.stated_at - two.stated_at) <= _ONE_OCCASION


def _type_read(fact: StoredMemory) -> str | None:
    """A move is an event, and also tells where someone lives."""
    return fact.claim.type if fact.claim and fact.attribute != "residence" else None


def _subjects_differ(one: StoredMemory, two: StoredMemory) -> bool:
    """Each names someone or something, and neither name lies within the other fact; or only one does, likewise."""
    named = [
        (wording(f.subject or "", f.language), other) for f, other in ((one, two), (two, one)) if _names_another(f)
    ]
    return bool(named) and not any(name.stems <= wording_of(other).stems for name, other in named)


def _names_another(fact: StoredMemory) -> bool:
    return fact.subject not in (None, "user", fact.speaker)


def _in_one_turn(one: StoredMemory, two: StoredMemory) -> bool:
    turns = [[source.event_id for source in fact.own_sources() if source.event_id] for fact in (one, two)]
    return bool(turns[0]) and turns[0] == turns[1]


def _looks_far_back(earlier: StoredMemory, later: StoredMemory) -> bool:
    """ "I moved to Bergen in 2009" says nothing against last month's address. Dates may still be corrected."""
    long_ago = (earlier.stated_at - _LONG_AGO).date()
    return bool(later.dates) and not earlier.dates and all(days.last < long_ago for days in later.dates)


def share_most_words(one: Wording, two: Wording) -> bool:
    """The judge takes talk on one topic for a repeat, and a merge would hide what only one of the two says."""
    shared = [
        sum(stem[:_ROOT] in " ".join(other.stems) if len(stem) >= _ROOT else stem in other.stems for stem in own.stems)
        for own, other in ((one, two), (two, one))
    ]
    return sum(shared) >= _LEAST_SHARED * (len(one.stems) + len(two.stems))


def _exact_words_beyond(one: Wording, other: Wording) -> bool:
    return not other.stems.issuperset(word.stem for word in one.words if word.is_exact)


def _shared_order(one: Wording, other: Wording, names_only: bool) -> list[str]:
    here, there = (Counter(word.stem for word in text.words) for text in (one, other))
    names = {word.stem for word in one.words if word.is_exact} & {word.stem for word in other.words if word.is_exact}
    # A word that one of them repeats has no one place in the order. A name must keep its places all the same.
    return [w.stem for w in one.words if w.stem in names or (not names_only and here[w.stem] == there[w.stem])]
