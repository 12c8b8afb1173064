"""What the reader's attributes say about two facts: a second opinion beside the judge's."""

from nightfold.schemas.claims import Attribute, Kept
from nightfold.schemas.stored import StoredMemory

# These mostly hold one value at a time, and a new one may share no word with the last.
_ONE_AT_A_TIME = [
    (Attribute.NAME,),
    (Attribute.AGE,),
    (Attribute.RESIDENCE, Attribute.ADDRESS),
    (Attribute.EMPLOYER, Attribute.OCCUPATION),
    (Attribute.EDUCATION,),
    (Attribute.PARTNER,),
    (Attribute.VEHICLE,),
    (Attribute.DIET,),
    (Attribute.CONTACT,),
    (Attribute.SUBSCRIPTION,),
]
_KIN: dict[str, tuple[str, ...]] = {attribute: group for group in _ONE_AT_A_TIME for attribute in group}
_UNMISTAKABLE = {
    Attribute.NAME,
    Attribute.AGE,
    Attribute.BIRTHDAY,
    Attribute.CONTACT,
    Attribute.IDENTIFIER,
    Attribute.DEVICE,
    Attribute.VEHICLE,
    Attribute.PET,
}
_ADDING_UP = (Attribute.LANGUAGE, Attribute.SKILL, Attribute.HOBBY)


def kin_of(fact: StoredMemory) -> tuple[str, ...]:
    """The attributes whose value this fact may be a new one of."""
    attribute = fact.attribute or ""
    return (attribute,) if fact.claim and fact.claim.kept == Kept.ONE else _KIN.get(attribute, ())


def are_kin(one: StoredMemory, two: StoredMemory) -> bool:
    return one.subject == two.subject and two.attribute in kin_of(one)


def kept_by_one_rule(one: StoredMemory, two: StoredMemory) -> str | None:
    """Whether a policy's rule made both: one for a single value, or for many."""
    return one.claim.kept if one.claim and two.claim and two.claim.kept and one.attribute == two.attribute else None


def add_up(one: StoredMemory, two: StoredMemory) -> bool:
    return one.attribute == two.attribute and one.attribute in _ADDING_UP and one.polarity == two.polarity


def are_unlike(one: StoredMemory, two: StoredMemory) -> bool:
    """A phone and a phone number share their words, and are never values of one thing."""
    return one.attribute != two.attribute and {one.attribute, two.attribute} <= _UNMISTAKABLE
