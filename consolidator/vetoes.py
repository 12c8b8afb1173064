"""What no verdict of the judge can override. These are exact, and so stay in code."""

import re
from collections import Counter
from datetime import timedelta

from nightfold.language.cues import attributes_asked, names_allergy
from nightfold.language.detect import HAN
from nightfold.language.wording import Wording, spelling, wording
from nightfold.schemas.claims import THE_USER, Attribute, MemoryType
from nightfold.schemas.events import Role
from nightfold.schemas.stored import Relation, StoredMemory

# Of two undated events further apart than this, the second is another occasion.
_ONE_OCCASION = timedelta(days=14)
_LONG_AGO = timedelta(days=400)
_AS_WELL = re.compile(
    r"\b(?:also|as well|a second|auch|zweite[ns]?|también|também|segund[oa]|aussi|deuxième|secondaire|anche|second[oa]"
    r"|ook|tweede|też|także|тоже|также|ещё один|ayrıca)\b|还[有养买]|也[有在养]|第二[个只辆]",
    re.IGNORECASE,
)
_MOVE = re.compile(
    r"\bmov(?:ed|ing) to|relocat|gezogen|搬|\bmud|déménag|trasferit|verhuis|przeprowadz|переех|taşın|引っ越|이사",
    re.IGNORECASE,
)
_PLANS_AND_STATES = {
    *(Attribute.APPOINTMENT, Attribute.TRIP, Attribute.GOAL, Attribute.PURCHASE),
    *(
        Attribute.ADDRESS,
        Attribute.EMPLOYER,
        Attribute.PARTNER,
        Attribute.VEHICLE,
        Attribute.DEVICE,
        Attribute.SUBSCRIPTION,
        Attribute.DIET,
        Attribute.MEDICATION,
    ),
}
_LONGEST_JUDGED, _SHORTEST_IDENTIFIER = 600, 4
_ROOT, _LEAST_SHARED, _LEAST_OF_LENGTH = 5, 0.5, 0.7
_HAN_PAIR = re.compile(rf"(?=([{HAN}]{{2}}))")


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
    return earlier.speaker == later.speaker or (_is_of_the_group(earlier) and _is_of_the_group(later))


def _is_of_the_group(fact: StoredMemory) -> bool:
    """What "we" have is the same whichever colleague says it."""
    return fact.type == MemoryType.DOMAIN_KNOWLEDGE and not fact.subject and wording_of(fact).is_of_a_group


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
    # "From Rome to Oslo" and "from Oslo to Rome" differ only in order. Of oneself, one says a thing in any order.
    if are_of_oneself(one, two):
        return _shared_order(first, second, names_only=True) == _shared_order(second, first, names_only=True)
    in_order = _shared_order(first, second, names_only=False) == _shared_order(second, first, names_only=False)
    return in_order and _shared_pairs(one.words, two.words) == _shared_pairs(two.words, one.words)


def are_of_oneself(*facts: StoredMemory) -> bool:
    """The reader's word for it counts only in a language whose "I" is not known: it errs on encyclopedic prose."""
    return any(wording_of(fact).is_personal or (not fact.language and is_personal(fact)) for fact in facts)


def are_of_a_length(one: StoredMemory, two: StoredMemory) -> bool:
    shorter, longer = sorted(len(wording_of(fact).words) for fact in (one, two))
    return shorter >= _LEAST_OF_LENGTH * longer


def strongest_replacement(earlier: StoredMemory, later: StoredMemory) -> Relation | None:
    """The most that the later fact may do to the earlier."""
    if _in_one_turn(earlier, later) or _subjects_differ(earlier, later) or _looks_far_back(earlier, later):
        return None
    if later.undated and not earlier.undated:
        return None
    if later.role == Role.ASSISTANT and earlier.attribute != later.attribute:
        return None
    if (earlier.attribute, later.attribute) == (Attribute.RESIDENCE, Attribute.EMPLOYER) and not tells_of_a_move(later):
        return None
    # What was done stays done, and only news of the same order or ticket bears on it.
    if earlier.type == MemoryType.TASK_RESULT and not _share_an_identifier(earlier, later):
        return None
    # At the same moment nothing tells which is the newer. An assistant may be wrong about its user. And words
    # that were only added or left out are more often a detail than a change.
    unsure = earlier.stated_at == later.stated_at or (later.role == Role.ASSISTANT != earlier.role)
    # A constraint gives way only to its like.
    unsure |= earlier.type == MemoryType.TASK_RESULT or (
        earlier.type == MemoryType.USER_CONSTRAINT != later.type and earlier.attribute != later.attribute
    )
    # "I don't live alone any more" denies no town.
    if later.attribute in (Attribute.RESIDENCE, Attribute.EMPLOYER) and earlier.polarity and not later.polarity:
        unsure |= len(wording_of(earlier).stems & wording_of(later).stems) < 2
    unsure |= _names_no_place(earlier, later) or _adds_one_more(earlier, later)
    unsure |= is_contained(earlier, later) and may_be_same(earlier, later)
    unsure |= _may_be_another_occasion(earlier, later) or _leaves_a_name_out(earlier, later) or has_happened(earlier)
    return Relation.PROBABLY_REPLACES if unsure or is_allergy(earlier) else Relation.REPLACES


def has_happened(fact: StoredMemory) -> bool:
    """An event that is no plan, and tells no present state as a move or a new job does. It stays true."""
    is_ahead = any(days.last >= fact.stated_at.date() for days in fact.dates)
    return _type_read(fact) == MemoryType.USER_EVENT and not is_ahead and fact.attribute not in _PLANS_AND_STATES


def _share_an_identifier(one: StoredMemory, two: StoredMemory) -> bool:
    shared = set(wording_of(one).numbers) & set(wording_of(two).numbers)
    return any(number.lstrip("-").isdecimal() and len(number) >= _SHORTEST_IDENTIFIER for number in shared)


def _adds_one_more(earlier: StoredMemory, later: StoredMemory) -> bool:
    """With amounts on both sides, an "also" mostly brings in the next piece of news."""
    return bool(_AS_WELL.search(later.words)) and not (wording_of(earlier).numbers and wording_of(later).numbers)


def _names_no_place(earlier: StoredMemory, later: StoredMemory) -> bool:
    """ "I live alone" tells how, and not where. That shows only with a writer who gives names their capitals."""
    if earlier.attribute != Attribute.RESIDENCE or not (later.polarity and later.words[:1].isupper()):
        return False
    old, new = (wording_of(fact).words for fact in (earlier, later))
    return len(new) <= 2 and any(word.is_exact for word in old) and not any(word.is_exact for word in new)


def _may_be_another_occasion(earlier: StoredMemory, later: StoredMemory) -> bool:
    """An appointment on another day, with no word that it was moved."""
    first, second = ({w.stem for w in wording_of(fact).words if not w.is_exact} for fact in (earlier, later))
    return bool(earlier.dates and later.dates) and _type_read(earlier) == MemoryType.USER_EVENT and second <= first


def _leaves_a_name_out(earlier: StoredMemory, later: StoredMemory) -> bool:
    """ "Chris and I broke up" says nothing of Biscuit in "I live with Chris and our dog Biscuit"."""
    first, second = (
        {word.stem for word in wording_of(fact).words if word.is_exact and word.stem.isalpha()}
        for fact in (earlier, later)
    )
    return bool(second) and second < first


def names_it(fact: StoredMemory, request: StoredMemory) -> bool:
    """A request to forget has a word of the fact, or asks for its attribute."""
    stated, asked = wording_of(fact).stems, wording_of(request).stems
    shares_a_word = any(part == stem or (len(part) > 3 and part in stem) for part in asked for stem in stated)
    return shares_a_word or fact.attribute in attributes_asked(request.words, request.language)


def asks_for_no_rule(fact: StoredMemory, request: StoredMemory) -> bool:
    """ "Forget my email address" leaves "Only contact me by email" standing."""
    if fact.attribute != Attribute.INSTRUCTION:
        return False
    stated, asked = (set(attributes_asked(one.words, one.language)) for one in (fact, request))
    return bool(asked) and asked.isdisjoint(stated)


def tells_of_a_move(fact: StoredMemory) -> bool:
    return bool(_MOVE.search(fact.words))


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
    # The reader may miss one, and no allergy is to hang on that.
    names_one = fact.attribute == Attribute.ALLERGY or names_allergy(fact.text)
    return names_one and (fact.polarity or fact.type == MemoryType.USER_CONSTRAINT)


def is_personal(fact: StoredMemory) -> bool:
    return fact.subject in (THE_USER, fact.speaker or THE_USER) or wording_of(fact).is_personal


def _same_circumstances(one: StoredMemory, two: StoredMemory) -> bool:
    if (one.project, one.speaker) != (two.project, two.speaker) or one.temporary or two.temporary:
        return False
    if (one.dates, one.attachments, one.role == Role.ASSISTANT) != (
        two.dates,
        two.attachments,
        two.role == Role.ASSISTANT,
    ):
        return False
    happened = not one.dates and not {MemoryType.USER_EVENT, MemoryType.TASK_RESULT}.isdisjoint(
        map(_type_read, (one, two))
    )
    return not happened or abs(one.stated_at - two.stated_at) <= _ONE_OCCASION


def _type_read(fact: StoredMemory) -> str | None:
    """A move is an event, and also tells where someone lives."""
    return fact.claim.type if fact.claim and fact.attribute != Attribute.RESIDENCE else None


def _subjects_differ(one: StoredMemory, two: StoredMemory) -> bool:
    """Each names someone or something, and neither name lies within the other fact; or only one does, likewise."""
    named = [
        (wording(f.subject or "", f.language), other) for f, other in ((one, two), (two, one)) if _names_another(f)
    ]
    return bool(named) and not any(name.stems <= wording_of(other).stems for name, other in named)


def _names_another(fact: StoredMemory) -> bool:
    return fact.subject not in (None, THE_USER, fact.speaker)


def _in_one_turn(one: StoredMemory, two: StoredMemory) -> bool:
    turns = [[source.event_id for source in fact.own_sources() if source.event_id] for fact in (one, two)]
    return bool(turns[0]) and turns[0] == turns[1]


def _looks_far_back(earlier: StoredMemory, later: StoredMemory) -> bool:
    """ "I moved to Bergen in 2009" says nothing against last month's address. Dates may still be corrected."""
    long_ago = (earlier.stated_at - _LONG_AGO).date()
    return bool(later.dates) and not earlier.dates and all(days.last < long_ago for days in later.dates)


def share_most_words(one: Wording, two: Wording) -> bool:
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


def _shared_pairs(one: str, other: str) -> list[str]:
    """Chinese names share their characters, so that only pairs of them have a place in the order."""
    here, there = _HAN_PAIR.findall(one), _HAN_PAIR.findall(other)
    return [pair for pair in here if here.count(pair) == there.count(pair) == 1]
