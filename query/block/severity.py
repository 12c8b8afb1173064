"""How much it matters that a constraint is seen. The packer needs this too, so it loads no numpy."""

from enum import IntEnum

from nightfold.language.cues import names_allergy
from nightfold.query.labels import is_own
from nightfold.schemas.claims import Attribute
from nightfold.schemas.memories import Memory

# "medical" is the name in stores of format 1.
_HEALTH = (Attribute.CONDITION, Attribute.MEDICATION, "medical")
_RULES = (Attribute.INSTRUCTION, Attribute.STACK, Attribute.PROJECT)
TASTES = (Attribute.LIKE, Attribute.DISLIKE)


class Severity(IntEnum):
    TASTE = 0
    RULE = 1
    OTHERS_NEED = 2
    NEED = 3
    HEALTH = 4
    PINNED = 5
    ALLERGY = 6


def severity_of(constraint: Memory) -> Severity:
    is_allergy = constraint.attribute == Attribute.ALLERGY or names_allergy(constraint.text)
    if is_allergy and is_own(constraint):
        return Severity.ALLERGY
    if constraint.pinned:
        return Severity.PINNED
    if constraint.attribute in _RULES and not is_allergy:
        return Severity.RULE
    if not is_own(constraint):
        return Severity.OTHERS_NEED
    if constraint.attribute in TASTES:
        return Severity.TASTE
    return Severity.HEALTH if constraint.attribute in _HEALTH else Severity.NEED
