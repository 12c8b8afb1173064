"""Runs the demo's conversation through the real pipeline, and shows what comes of it."""

import os
import shutil
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.padding import Padding
from rich.text import Text

from nightfold.cli import output
from nightfold.cli.demo_data import NOTES, QUESTIONS, USER, WEEKS, events
from nightfold.cli.output import console, plain
from nightfold.client import Client
from nightfold.connection import connect
from nightfold.schemas.claims import MemoryType
from nightfold.schemas.events import Role
from nightfold.schemas.memories import Kind, LinkType, Memory, Status

_LATER = timedelta(days=120)
_DOWNLOAD_SECONDS = 3600


def run_demo(folder: Path | None) -> None:
    with TemporaryDirectory() as scratch, connect(folder or scratch) as memory:
        now = datetime.now().astimezone()
        for step in _converse, _show_facts, _show_folding, _answer, _prune, _show_context:
            step(memory, now)
    console.print()
    if folder:
        console.print(plain(f"Look around: {_program()} serve --data {folder}"))
    else:
        console.print(f'Try your own: {_program()} add "I moved to Porto." --user me')


def _program() -> str:
    """Under `make demo` the command is in an environment that is not on the PATH."""
    return "nightfold" if shutil.which("nightfold") else os.path.relpath(Path(sys.executable).with_name("nightfold"))


def _section(title: str, *body: object) -> None:
    console.print(Text(f"\n{title}", "bold cyan"))
    for part in body:
        console.print(Padding(plain(part) if isinstance(part, str) else part, (0, 0, 0, 2), expand=False))  # type: ignore[arg-type]


def _facts(memory: Client, status: str) -> list[Memory]:
    return list(memory.memories(user_id=USER, kinds=[Kind.FACT], status=status))


def _converse(memory: Client, now: datetime) -> None:
    story = events(now)
    memory.wait(memory.publish(story), _DOWNLOAD_SECONDS)
    said = (turn for turn in memory.memories(user_id=USER, kinds=[Kind.EPISODE], status=None) if turn.role == Role.USER)
    lines = [Text.assemble((f"{turn.valid_from:%a %d %b}  ", "dim"), plain(turn.text)) for turn in said]
    _section(f"1. {WEEKS} weeks of conversation go in: {len(story)} turns. Emma's side, as stored:", *lines)


def _show_facts(memory: Client, now: datetime) -> None:
    _section(
        "2. Facts appear, with no LLM. Requests, what-ifs and the password make none.",
        output.memories(_facts(memory, Status.ACTIVE)),
    )


def _show_folding(memory: Client, now: datetime) -> None:
    for note in NOTES:
        memory.remember(note, user_id=USER, type=MemoryType.TASK_RESULT)
    memory.consolidate(USER)
    lines = []
    for status, verb in (Status.MERGED, "folded into"), (Status.SUPERSEDED, "replaced by"):
        for fact in _facts(memory, status):
            target = memory.get(
                (fact.linked(LinkType.MERGED_INTO) + fact.linked(LinkType.SUPERSEDED_BY))[0], user_id=USER
            )
            lines.append(Text.assemble(plain(fact.text, "dim strike"), (f"  {verb}  ", "yellow"), plain(target.text)))
    habits = [
        Text.assemble(("habit  ", "yellow"), plain(row.text))
        for row in memory.memories(user_id=USER, kinds=[Kind.PATTERN])
    ]
    _section("3. Duplicates fold, a move replaces the old address, and a habit shows.", *lines, *habits)


def _answer(memory: Client, now: datetime) -> None:
    lines = []
    for question, as_of in [
        *((question, None) for question in QUESTIONS),
        ("Where do I live?", now - timedelta(weeks=4)),
    ]:
        started = time.perf_counter()
        hits = memory.search(question, user_id=USER, kinds=[Kind.FACT], limit=1, as_of=as_of, track=False)
        note = f"  {(time.perf_counter() - started) * 1000:.0f} ms"
        asked = question + (f" (as of {as_of:%d %b})" if as_of else "")
        lines.append(Text.assemble((f"{asked}  ", "bold"), plain(hits[0].text if hits else "nothing"), (note, "dim")))
    _section("4. Questions are answered, across languages and time.", *lines)


def _prune(memory: Client, now: datetime) -> None:
    report = memory.consolidate(USER, now=now + _LATER)
    _section(
        f"5. A night {_LATER.days} quiet days later: {output.run_counts(report)}. Standing facts stay; these go cold:",
        output.memories(_facts(memory, Status.ARCHIVED)),
    )
    undone = memory.undo(report.run_id)
    console.print(f"  Nothing is destroyed: undoing the run restores {undone.restored} memories.")


def _show_context(memory: Client, now: datetime) -> None:
    request = "Suggest a dinner recipe for Monday"
    _section(
        f"6. The block for the prompt, when Emma says “{request}”:",
        memory.context(request, user_id=USER, max_tokens=200).text,
    )
