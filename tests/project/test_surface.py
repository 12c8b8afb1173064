"""The first promise: what a program could use in one release, it can use in every later one."""

from pathlib import Path

from tests.project.surface import surface

PINNED = set((Path(__file__).parent / "surface.txt").read_text(encoding="utf-8").splitlines())


def test_nothing_public_is_gone_renamed_moved_or_newly_required():
    now = surface()
    assert {line for line in PINNED - now if line.removesuffix(" required") not in now} == set()
    new_demands = {line for line in now - PINNED if line.endswith(" required")}
    assert {line for line in new_demands if line.partition("(")[0].partition(" ?")[0] in PINNED} == set()


def test_everything_public_is_pinned():
    assert surface() - PINNED == set(), "Run `make generate`, which adds them to surface.txt."
