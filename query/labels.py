"""Labels: the exact values that a row can be looked up by."""

from nightfold.language.cues import addressed
from nightfold.schemas.memories import Memory

# Wording is judged by how a text begins, so that a long one costs no more than a short one.
OPENING_CHARACTERS = 1000


def labels_of(memory: Memory) -> set[str]:
    labels = {type_label(memory.type), *map(address_label, addressed(memory.text[:OPENING_CHARACTERS]))}
    if memory.attribute and memory.kind == "fact" and memory.polarity:
        labels.add(attribute_label(memory.attribute))
    return labels


def type_label(memory_type: str | None) -> str:
    return f"type {memory_type}"


def attribute_label(attribute: str) -> str:
    return f"on {attribute}"


def address_label(name: str) -> str:
    return f"to {name.casefold()}"
