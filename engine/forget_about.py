"""`forget --about`: which hits are about the thing that is named, and several removals as one."""

from collections import Counter
from collections.abc import Sequence

from nightfold.language.analyzer import analyze
from nightfold.language.mentions import Subject
from nightfold.schemas.claims import THE_USER
from nightfold.schemas.memories import LinkType, Memory
from nightfold.schemas.reports import Removal
from nightfold.schemas.search import Hit

_LEAST_SCORE, _OF_THE_BEST = 0.3, 0.7


def good_hits(hits: Sequence[Hit]) -> list[Hit]:
    return [hit for hit in hits if hit.score >= max(_LEAST_SCORE, _OF_THE_BEST * hits[0].score)]


def with_earlier_values(facts: Sequence[Memory], superseded: Sequence[Memory]) -> list[str]:
    """The ids of these and of all that they replaced, which would otherwise be current again."""
    ids = [fact.id for fact in facts]
    for heir in ids:
        ids += [fact.id for fact in superseded if heir in fact.linked(LinkType.SUPERSEDED_BY) and fact.id not in ids]
    return ids


def hits_about(hits: Sequence[Hit], words: str) -> list[Hit]:
    """The hits on the same thing as the best. For "my phone number", not an order number or a sister's phone."""
    asked = set(analyze(words))

    def shared(text: str | None) -> set[str]:
        return asked.intersection(analyze(text or ""))

    own = [hit for hit in hits if hit.subject in (None, THE_USER, hit.speaker)]
    meant = [hit for hit in hits if hit not in own and shared(hit.subject)] or own or hits
    best = next((hit for hit in meant if asked and shared(hit.attribute) == asked), meant[0])

    def is_alike(hit: Hit) -> bool:
        """An attribute may be wide: an email address is a contact too."""
        return hit.attribute == best.attribute and bool(shared(hit.text) or (best.attribute and not shared(best.text)))

    same = [hit for hit in meant if hit is best or (asked and shared(hit.text) == asked) or is_alike(hit)]
    names = {name for hit in same for name in Subject(hit.text).names}
    return [hit for hit in hits if hit in same or not names.isdisjoint(analyze(hit.text))]


def combined(removals: Sequence[Removal]) -> Removal:
    """The counts are summed. What remains is what the last one reported."""
    total = removals[-1].model_copy()
    total.counts = sum((Counter(removal.counts) for removal in removals), Counter())
    if total.dry_run:
        deleted = {row.id: row for removal in removals for row in removal.deleted}
        total.deleted = list(deleted.values())
        for name in "redacted", "restored", "mentions":
            rows = {row.id: row for removal in removals for row in getattr(removal, name)}
            going = deleted.keys() | {row.id for row in total.redacted if name == "mentions"}
            setattr(total, name, [row for row in rows.values() if row.id not in going])
        total.counts = Counter(row.kind for row in total.deleted) + Counter(redacted_episode=len(total.redacted))
    return total
