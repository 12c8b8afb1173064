"""Labels: the exact values that a row can be looked up by."""

from nightfold.language.analyzer import analyze
from nightfold.language.cues import addressed, names_allergy
from nightfold.schemas.claims import THE_USER
from nightfold.schemas.events import Role
from nightfold.schemas.memories import Kind, Memory

# Wording is judged by how a text begins, so that a long one costs no more than a short one.
OPENING_CHARACTERS = 1000
NAMES_ALLERGY = "names an allergy"


def labels_of(memory: Memory) -> set[str]:
    labels = {type_label(memory.type), *map(address_label, addressed(memory.text[:OPENING_CHARACTERS]))}
    if memory.attribute and memory.kind == Kind.FACT:
        labels.add(attribute_label(memory.attribute))
    if memory.subject and not is_own(memory):
        labels.update(map(subject_label, analyze(memory.subject)))
    if memory.role in (Role.USER, None) and names_allergy(memory.text):
        labels.add(NAMES_ALLERGY)
    return labels


def is_own(fact: Memory) -> bool:
    return fact.subject in (None, THE_USER, fact.speaker)


def subject_label(term: str) -> str:
    return f"of {term}"


def type_label(memory_type: str | None) -> str:
    return f"type {memory_type}"


def attribute_label(attribute: str) -> str:
    return f"on {attribute}"


def address_label(name: str) -> str:
    return f"to {name.casefold()}"
