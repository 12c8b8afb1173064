"""Tables for people and JSON for programs. Stored text is never read as markup or as terminal codes."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from nightfold.schemas.events import Role
from nightfold.schemas.memories import Kind, LinkType, Status

if TYPE_CHECKING:
    from nightfold.schemas.explanations import Explanation
    from nightfold.schemas.feed import ChangePage
    from nightfold.schemas.memories import HistoryEntry, Memory
    from nightfold.schemas.reports import Removal, Report
    from nightfold.schemas.search import Candidate, Hit

console = Console(markup=False, highlight=False, emoji=False)
errors = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SHORT_ID, _SHORT_TEXT, _CHANGES_SHOWN = 8, 300, 30
_WRAPPING = {"Who", "Name", "Made", "Revoked", "Text", "Reason", "Value", "Memory", "Finding", "Record", "Changes"}


def plain(value: object, style: str = "") -> Text:
    if isinstance(value, Text):
        return value
    if isinstance(value, datetime):
        value = f"{value:%Y-%m-%d %H:%M}"
    return Text(_CONTROL.sub("\ufffd", "" if value is None else str(value)), style)


def print_json(result: object) -> None:
    from pydantic_core import to_json

    sys.stdout.buffer.write(to_json(result, indent=2 if sys.stdout.isatty() else None) + b"\n")
    sys.stdout.flush()


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "Nothing.") -> RenderableType:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        grid.add_column(heading, overflow="fold", no_wrap=heading not in _WRAPPING)
    for row in rows:
        grid.add_row(*map(plain, row))
    return grid if grid.row_count else empty


def fields(values: Mapping[str, object]) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for name, value in values.items():
        if value not in (None, "", [], {}):
            grid.add_row(plain(name), plain(value))
    return grid


def shortened(text: str | None) -> str:
    line = " ".join((text or "").split())
    return line if len(line) <= _SHORT_TEXT else line[:_SHORT_TEXT] + "…"


def _sort(memory: "Memory") -> str:
    return (memory.type or Kind.FACT).removeprefix("user_") if memory.kind == Kind.FACT else memory.kind


def _text(memory: "Memory", outdated: bool = False) -> Text:
    who = memory.speaker or (memory.role if memory.role not in (None, Role.USER) else None)
    who = None if memory.text.startswith(f"{who}: ") else who
    marks = [memory.status] * (memory.status != Status.ACTIVE) + ["outdated"] * outdated + ["pinned"] * memory.pinned
    marks += [f"project {memory.project}"] * bool(memory.project)
    marks += [f"said {len(memory.sources)} times"] * (len(memory.sources) > 1)
    marks += ["in conflict"] * bool(memory.linked(LinkType.CONFLICTS_WITH))
    marks += [item.error or item.name or item.media_type for item in memory.attachments]
    notes = plain(f" ({', '.join(marks)})" if marks else "", "dim")
    return Text.assemble(plain(f"{who}: " if who else "", "dim"), plain(shortened(memory.text)), notes)


def memories(rows: Iterable["Memory"]) -> RenderableType:
    cells = ((plain(m.id[:_SHORT_ID], "dim"), m.valid_from.date(), _sort(m), _text(m)) for m in rows)
    return table(["Id", "Said", "Kind", "Text"], cells, "No memories.")


def hits(found: Iterable["Hit"], explain: bool = False) -> RenderableType:
    def text(hit: "Hit") -> Text:
        parts = "  ".join(f"{name} {value:.2f}" for name, value in hit.explain.items())
        return Text.assemble(_text(hit, hit.outdated), plain(f"\n{parts}" if explain else "", "dim"))

    cells = ((f"{h.score:.2f}", plain(h.id[:_SHORT_ID], "dim"), h.valid_from.date(), _sort(h), text(h)) for h in found)
    return table(["Score", "Id", "Said", "Kind", "Text"], cells, "Nothing found.")


def memory(row: "Memory") -> Table:
    shown = row.model_dump(exclude={"tenant", "sources"}, exclude_defaults=True) | {"status": row.status}
    shown["event_ids"], shown["evidence"] = ", ".join(row.event_ids), ", ".join(row.evidence)
    shown["links"] = "\n".join(f"{link.type} {link.target}" for link in row.links)
    shown["dates"] = ", ".join(str(first) if first == last else f"{first} to {last}" for first, last in row.dates)
    return fields(shown)


def history(entries: Iterable["HistoryEntry"]) -> RenderableType:
    def reason(entry: "HistoryEntry") -> str:
        return entry.reason + (f"\nwas: {shortened(entry.previous_text)}" if entry.previous_text else "")

    return table(
        ["When", "What", "By", "Who", "Reason"], ((e.at, e.action, e.by[:16], e.actor, reason(e)) for e in entries)
    )


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count)


def run_counts(run: "Report") -> str:
    from nightfold.schemas.reports import COUNTS

    return counted({name: getattr(run, name) for name in COUNTS}) or "nothing to change"


def report(run: "Report") -> RenderableType:
    title = (
        "Dry run" if run.dry_run else f"{'Rebuild' if run.rebuild else 'Run'} {run.run_id}" + " (undone)" * run.undone
    )
    users = f"{run.scopes:,} user{'s' * (run.scopes != 1)}" + (f", {run.pending:,} pending" if run.pending else "")
    summary = plain(f"{title}, {users}: {run_counts(run)}.")
    rows = [
        (
            f"{c.action} {c.kind}",
            c.user_id,
            shortened(c.text) + (f"\n→ {shortened(c.target_text)}" if c.target_text else ""),
            c.reason,
        )
        for c in run.changes[:_CHANGES_SHOWN]
    ]
    more = ["More changes are listed with --json."] * (len(run.changes) > _CHANGES_SHOWN)
    return Group(table(["Change", "User", "Memory", "Reason"], rows), *more, "", summary) if rows else summary


def counted_kinds(counts: Mapping[str, int]) -> str:
    return counted({f"{name}{'s' * (count != 1)}": count for name, count in counts.items()})


def removal(removed: "Removal") -> RenderableType:
    verb, counts = "Would remove" if removed.dry_run else "Removed", counted_kinds(removed.counts)
    lists = {
        "These would be deleted:" if removed.dry_run else "Deleted:": removed.deleted[:_CHANGES_SHOWN],
        "These turns would then read:": removed.redacted,
        "Current again:": removed.restored,
        "These seem to mention it, and stay:": removed.mentions,
    }
    parts = [part for title, rows in lists.items() if rows for part in (title, memories(rows), "")]
    return Group(*parts, f"{verb}: {counts or 'nothing was held'}. {removed.remains}".strip())


def explanation(found: "Explanation") -> RenderableType:
    rows = [(shortened(c.text), c.fact.id[:_SHORT_ID] if c.fact else "", c.reason) for c in found.clauses]
    return table(["Text", "Fact", "Reason"], rows) if rows else plain(f"{found.status}: {found.reason}")


def candidates(considered: Sequence["Candidate"]) -> RenderableType:
    rows = (("shown" if c.shown else "dropped", c.section, shortened(c.text), c.reason) for c in considered)
    return table(["", "Section", "Text", "Reason"], rows, "Nothing was considered.")


def changes(page: "ChangePage") -> RenderableType:
    rows = ((c.at, c.action, c.kind, (c.memory_id or "")[:_SHORT_ID], c.user_id or c.scope) for c in page.items)
    return Group(table(["When", "What", "Kind", "Id", "User"], rows, "No changes."), f"Next: --cursor {page.cursor}")


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on standard error, where that is a terminal. Yields a function of (done, total)."""
    from rich.progress import Progress

    with Progress(console=errors, transient=True, disable=not errors.is_terminal, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)
