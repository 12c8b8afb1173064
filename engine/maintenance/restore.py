"""Joins a backup to the store, which is mostly an empty one. It loses nothing that the store holds."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from nightfold.engine.backends import Backends
from nightfold.engine.local import Engine
from nightfold.engine.maintenance import archive
from nightfold.engine.maintenance.archive import Entry, LedgerEntry, Section
from nightfold.engine.maintenance.restore_ledger import join_ledger
from nightfold.engine.maintenance.restore_user import RestoreSummary, UserRestorer, is_unknown
from nightfold.engine.maintenance.sole_writer import RESTORING, hold, release, sole_writer
from nightfold.engine.pipeline import Progress
from nightfold.schemas.errors import IncompatibleError, SetupError
from nightfold.storage.ledger_tables import Erasure, Header

_PASSES = 3


def restore(engine: Engine, path: Path, *, progress: Progress | None = None) -> RestoreSummary:
    """Writes nothing unless the whole file is sound. Cut off, it is finished by running it again."""
    backends = engine.backends
    with archive.reading(path) as file:

        def entries(number: int, kinds: tuple[str, ...]) -> Iterator[Entry]:
            tell = progress or (lambda done, total: None)
            return file.entries(kinds, lambda read: tell((number * file.size + read) // _PASSES, file.size))

        saved = file.head.header
        _joined_header(backends, backends.tables.header.get("header"), saved)
        known = _erasures(backends, entries(0, archive.USERS + archive.LEDGER))
        with sole_writer(backends) as (own, check), backends.tables.mending():
            header = _joined_header(backends, own, saved)
            hold(backends, header, RESTORING)
            erased = {e.scope_key for e in backends.tables.erasures.find() if is_unknown(e, known.get(e.scope_key, ()))}
            join_ledger(backends, (e for e in entries(1, archive.LEDGER) if isinstance(e, LedgerEntry)), erased)
            store = backends.base_store.edition(header.edition)
            users = UserRestorer(
                backends, store, file.head.created_at, reanalyze=saved is not None and saved.analyzer != header.analyzer
            )
            for section, content in _sections(entries(2, archive.USERS)):
                check()
                users.restore(section, content)
            store.scrub()
            check()
            release(backends, header if own or saved else None)
    return users.summary


def _joined_header(backends: Backends, own: Header | None, saved: Header | None) -> Header:
    """The header that the store will have. Raises if the backup, the store and the settings do not agree."""
    wanted = backends.editions.wanted
    if own and own.reindexing_to not in (None, RESTORING):
        raise SetupError("A reindex holds the store. If it was cut off, run it again to finish, then restore.")
    if saved and saved.format > wanted.format:
        raise IncompatibleError("The backup was made by a newer Nightfold. Upgrade this one to restore it.")
    if saved and saved.embedding_model != wanted.embedding_model:
        raise IncompatibleError(
            f"The backup's embedding model is {saved.embedding_model}, and this process is set to "
            f"{wanted.embedding_model}. Set NIGHTFOLD_EMBEDDING_MODEL to the backup's and restore to an empty store; "
            "`nightfold reindex` can then move it."
        )
    if own:
        backends.editions.for_reading()
    header = (own or wanted).model_copy(update={"reindexing_to": None})
    if saved and saved.image_model:
        backends.editions.check_image_model(saved.image_model, header)
        header.image_model = saved.image_model
    return header


def _erasures(backends: Backends, entries: Iterable[Entry]) -> dict[str, list[str]]:
    """The erasures that the backup knows of, by scope key. Reading to the end is what verifies the file."""
    return {
        entry.document.key: Erasure.model_validate_json(entry.document.body).command_ids
        for entry in entries
        if isinstance(entry, LedgerEntry) and entry.shelf == backends.tables.erasures.name
    }


def _sections(entries: Iterable[Entry]) -> Iterator[tuple[Section, Iterator[Entry]]]:
    current: Section | None = None

    def section_of(entry: Entry) -> Section | None:
        nonlocal current
        current = entry if isinstance(entry, Section) else current
        return current

    return ((section, content) for section, content in groupby(entries, section_of) if section)
