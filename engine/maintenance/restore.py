"""Joins a backup to the store, which is mostly an empty one. It loses nothing that the store holds."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from nightfold.engine.backends import Backends
from nightfold.engine.maintenance import archive
from nightfold.engine.maintenance.archive import Entry, Section, Shelved
from nightfold.engine.maintenance.holding import RESTORING, hold, release, sole_writer
from nightfold.engine.maintenance.ledgers import join_ledger
from nightfold.engine.maintenance.users import RestoreSummary, Users, is_news
from nightfold.engine.pipeline import Progress
from nightfold.schemas.errors import IncompatibleError, SetupError
from nightfold.storage.shelves import Erasure, Header

_PASSES = 3


def restore(engine: Backends, path: Path, *, progress: Progress | None = None) -> RestoreSummary:
    """Writes nothing unless the whole file is sound. Cut off, it is finished by running it again."""
    with archive.reading(path) as file:

        def entries(number: int, kinds: tuple[str, ...]) -> Iterator[Entry]:
            tell = progress or (lambda done, total: None)
            return file.entries(kinds, lambda read: tell((number * file.size + read) // _PASSES, file.size))

        saved = file.head.header
        _joined_header(engine, engine.shelves.header.get("header"), saved)
        known = _erasures(engine, entries(0, archive.USERS + archive.LEDGER))
        with sole_writer(engine) as (own, check), engine.shelves.mending():
            header = _joined_header(engine, own, saved)
            hold(engine, header, RESTORING)
            erased = {e.scope_key for e in engine.shelves.erasures.find() if is_news(e, known.get(e.scope_key, ()))}
            join_ledger(engine, (e for e in entries(1, archive.LEDGER) if isinstance(e, Shelved)), erased)
            store = engine.base_store.edition(header.edition)
            users = Users(
                engine, store, file.head.created_at, reanalyze=saved is not None and saved.analyzer != header.analyzer
            )
            for section, content in _sections(entries(2, archive.USERS)):
                check()
                users.restore(section, content)
            store.scrub()
            check()
            release(engine, header if own or saved else None)
    return users.summary


def _joined_header(engine: Backends, own: Header | None, saved: Header | None) -> Header:
    """The header that the store will have. Raises if the backup, the store and the settings do not agree."""
    wanted = engine.editions.wanted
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
        engine.editions.for_reading()
    header = (own or wanted).model_copy(update={"reindexing_to": None})
    if saved and saved.image_model:
        engine.editions.check_image_model(saved.image_model, header)
        header.image_model = saved.image_model
    return header


def _erasures(engine: Backends, entries: Iterable[Entry]) -> dict[str, list[str]]:
    """The erasures that the backup knows of, by scope key. Reading to the end is what verifies the file."""
    return {
        entry.document.key: Erasure.model_validate_json(entry.document.body).command_ids
        for entry in entries
        if isinstance(entry, Shelved) and entry.shelf == engine.shelves.erasures.name
    }


def _sections(entries: Iterable[Entry]) -> Iterator[tuple[Section, Iterator[Entry]]]:
    current: Section | None = None

    def section_of(entry: Entry) -> Section | None:
        nonlocal current
        current = entry if isinstance(entry, Section) else current
        return current

    return ((section, content) for section, content in groupby(entries, section_of) if section)
