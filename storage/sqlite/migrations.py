"""The tables of store.db, as numbered migrations. Append to the list; never edit a released entry."""

from nightfold.storage.sqlite.database import Migration

# Text and vectors stand in `cells` alone (see cells.py). Every other column holds hashes, numbers or enums.
_FORMAT_1 = (
    "CREATE TABLE cells (id INTEGER PRIMARY KEY, content BLOB NOT NULL)",
    "CREATE TABLE spare_cells (size INTEGER, id INTEGER, PRIMARY KEY (size, id)) WITHOUT ROWID",
    """CREATE TRIGGER blank_spare_cell AFTER INSERT ON spare_cells BEGIN
        UPDATE cells SET content = zeroblob(new.size) WHERE id = new.id;
    END""",
    """CREATE TABLE memories (
        number INTEGER PRIMARY KEY,
        edition INTEGER NOT NULL,
        scope BLOB NOT NULL,
        id TEXT NOT NULL,
        kind TEXT NOT NULL,
        status TEXT NOT NULL,
        stated_at INTEGER NOT NULL,
        version INTEGER NOT NULL,
        body INTEGER NOT NULL,
        features INTEGER NOT NULL,
        fingerprint BLOB NOT NULL
    )""",
    "CREATE UNIQUE INDEX memories_by_id ON memories (edition, scope, id)",
    "CREATE INDEX memories_by_time ON memories (edition, scope, stated_at, id)",
    "CREATE INDEX memories_by_kind ON memories (edition, scope, kind, stated_at, id)",
    "CREATE INDEX memories_by_version ON memories (edition, scope, version)",
    """CREATE TABLE tags (
        edition INTEGER, scope BLOB, tag TEXT, stated_at INTEGER, id TEXT, number INTEGER NOT NULL,
        PRIMARY KEY (edition, scope, tag, stated_at, id)
    ) WITHOUT ROWID""",
    "CREATE INDEX tags_by_memory ON tags (number)",
    """CREATE TRIGGER release_memory AFTER DELETE ON memories BEGIN
        DELETE FROM tags WHERE number = old.number;
        INSERT INTO spare_cells SELECT length(content), id FROM cells WHERE id IN (old.body, old.features);
    END""",
    """CREATE TABLE documents (
        shelf TEXT, key TEXT, owner TEXT NOT NULL, rank INTEGER NOT NULL, body INTEGER NOT NULL,
        PRIMARY KEY (shelf, key)
    ) WITHOUT ROWID""",
    "CREATE INDEX documents_by_rank ON documents (shelf, rank, key)",
    "CREATE INDEX documents_by_owner ON documents (shelf, owner, rank, key)",
    """CREATE TRIGGER release_document AFTER DELETE ON documents BEGIN
        INSERT INTO spare_cells SELECT length(content), id FROM cells WHERE id = old.body;
    END""",
)

MIGRATIONS: list[Migration] = [_FORMAT_1]
