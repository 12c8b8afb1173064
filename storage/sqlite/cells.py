"""Content that stays where it was first written, so that overwriting it leaves no copy.

When SQLite rebalances a tree it moves rows between pages and leaves their old bytes behind, even with secure_delete.
Only VACUUM clears those, at the cost of rewriting the file. So rows of `cells` are only ever appended, or overwritten
at the same length, neither of which moves a row. A cell that is given up is blanked and waits for content of its size.
"""

import sqlite3

_END = b"\n"
_FINEST_STEP = 64


def write(connection: sqlite3.Connection, content: bytes, replacing: int | None = None) -> int:
    """The id of the cell that now holds the content."""
    padded = _padded(content)
    if replacing is not None:
        overwrite = "UPDATE cells SET content = ? WHERE id = ? AND length(content) = ?"
        if connection.execute(overwrite, (padded, replacing, len(padded))).rowcount:
            return replacing
        connection.execute("INSERT INTO spare_cells SELECT length(content), id FROM cells WHERE id = ?", (replacing,))
    spare = connection.execute("SELECT id FROM spare_cells WHERE size = ? LIMIT 1", (len(padded),)).fetchone()
    if spare is None:
        return connection.execute("INSERT INTO cells (content) VALUES (?)", (padded,)).lastrowid or 0
    connection.execute("DELETE FROM spare_cells WHERE size = ? AND id = ?", (len(padded), spare[0]))
    return write(connection, content, spare[0])


def unpadded(cell: bytes) -> bytes:
    return cell[: cell.rindex(_END)]


def _padded(content: bytes) -> bytes:
    """Eight sizes to each doubling: little waste, and a freed cell is likely to fit again."""
    needed = len(content) + len(_END)
    step = max(_FINEST_STEP, 2 ** needed.bit_length() // 16)
    return content + _END + bytes(-needed % step)
