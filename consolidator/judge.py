"""Decides whether two near facts mean the same."""

from nightfold.schemas.stored import StoredMemory

LEAST_COSINE = 0.85


def same_meaning(survivor: StoredMemory, other: StoredMemory, cosine: float) -> bool:
    return survivor.text.casefold().split() == other.text.casefold().split()
