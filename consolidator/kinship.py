"""What the reader's attributes say about two facts: a second opinion beside the judge's."""

from nightfold.schemas.stored import StoredMemory

# These mostly hold one value at a time, and a new one may share no word with the last.
_ONE_AT_A_TIME = [
    ("name",),
    ("age",),
    ("residence", "address"),
    ("employer", "occupation"),
    ("education",),
    ("partner",),
    ("vehicle",),
    ("diet",),
    ("contact",),
    ("subscription",),
]
KIN = {attribute: group for group in _ONE_AT_A_TIME for attribute in group}
_ADDING_UP = ("language", "skill", "hobby")


def are_kin(one: StoredMemory, two: StoredMemory) -> bool:
    return one.subject == two.subject and two.attribute in KIN.get(one.attribute or "", ())


def add_up(one: StoredMemory, two: StoredMemory) -> bool:
    return one.attribute == two.attribute and one.attribute in _ADDING_UP and one.polarity == two.polarity
