"""From bytes to text, whichever program saved the file."""

import codecs
import logging
from typing import IO

from nightfold.schemas.errors import InvalidInputError

logger = logging.getLogger(__name__)

# Unicode sets U+FFFF aside for uses like this. It lets one damaged row be reported while the others are read.
DAMAGED = "\uffff"
MARK_DAMAGE = "nightfold.mark_damage"
codecs.register_error(MARK_DAMAGE, lambda error: (DAMAGED, getattr(error, "end", 0)))

# What Windows, macOS and spreadsheets save. With rarer ones among them, a few accents often fit a wrong one best.
_ENCODINGS = (
    *("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "cp932", "cp949"),
    *("gb18030", "big5", "euc-jp", "iso8859-2", "koi8-r", "mac-roman"),
)
_NOT_TEXT = {
    b"\x1f\x8b": "is compressed with gzip. Unpack it, or pipe it in: gzip -dc FILE | nightfold ingest -",
    b"\xd0\xcf\x11\xe0": "is an Office document. Save it as CSV or plain text.",
    b"%PDF": "is a PDF. Save it as plain text.",
    b"SQLite format 3": "is a SQLite database. For Chroma, name the folder that holds chroma.sqlite3.",
}
_BLOCK = 2**16
_MOST_BLOCKS = 2**10


def detect_encoding(stream: IO[bytes]) -> str:
    head = stream.read(_BLOCK)
    for magic, problem in _NOT_TEXT.items():
        if head.startswith(magic):
            raise InvalidInputError(f"The file {problem}")
    if _is_utf8(sample := _sample(head, stream)):
        return "utf-8"
    import chardet

    if (encoding := chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)["encoding"]) is None:
        raise InvalidInputError("The file is not text. If it is, name its encoding with --encoding.")
    if not encoding.startswith("utf"):
        logger.warning("The file is not UTF-8. If this guess is wrong, pass --encoding", extra={"encoding": encoding})
    return encoding


def _sample(block: bytes, stream: IO[bytes]) -> bytes:
    """Without lines of plain ASCII: they fit every code page, and English ones outvote a few in Korean."""
    if 10 * block.count(0) > len(block):
        return block
    for _ in range(_MOST_BLOCKS):
        if not block or not block.isascii():
            break
        block = stream.read(_BLOCK)
    block += stream.read(_BLOCK)
    if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return block
    return b"".join(line for line in block.splitlines(keepends=True) if not line.isascii())


def _is_utf8(sample: bytes) -> bool:
    """Even with some damage. chardet would take one cut character for a code page, and garble every other."""
    text = codecs.getincrementaldecoder("utf-8")(MARK_DAMAGE).decode(sample)
    damaged, beyond_ascii = text.count(DAMAGED), len(text) - len(text.encode("ascii", "ignore"))
    return 2 * damaged <= beyond_ascii and 10 * text.count("\0") <= len(text)
