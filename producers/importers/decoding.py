"""From bytes to text, whichever program saved the file."""

import codecs
import logging
import re
from typing import IO

from nightfold.schemas.errors import InvalidInputError

logger = logging.getLogger(__name__)

# Unicode sets U+FFFF aside for uses like this. It lets one damaged row be reported while the others are read.
DAMAGED = "\uffff"
MARK_DAMAGE = "nightfold.mark_damage"
codecs.register_error(MARK_DAMAGE, lambda error: (DAMAGED, getattr(error, "end", 0)))

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_TEXT = {
    b"\x1f\x8b": "is compressed with gzip. Unpack it, or pipe it in: gzip -dc FILE | nightfold ingest -",
    b"\xd0\xcf\x11\xe0": "is an Office document. Save it as CSV or plain text.",
    b"%PDF": "is a PDF. Save it as plain text.",
    b"SQLite format 3": "is a SQLite database. For Chroma, name the folder that holds chroma.sqlite3.",
}
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_BLOCK = 2**16


def detect_encoding(stream: IO[bytes]) -> str:
    head = stream.read(_BLOCK)
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    for magic, problem in _NOT_TEXT.items():
        if head.startswith(magic):
            raise InvalidInputError(f"The file {problem}")
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if abs(even - odd) > len(head) / 10:
        return "utf-16-be" if even > odd else "utf-16-le"
    if len(_CONTROL_BYTES.findall(head)) > max(4, len(head) / 20):
        raise InvalidInputError("The file is not text. If it is, name its encoding with --encoding.")
    while head and head.isascii():
        head = stream.read(_BLOCK)
    sample = head + stream.read(_BLOCK)
    return "utf-8" if _mostly_utf8(sample) else _code_page(sample)


def _mostly_utf8(sample: bytes) -> bool:
    text = codecs.getincrementaldecoder("utf-8")(MARK_DAMAGE).decode(sample)
    damaged = text.count(DAMAGED)
    return len(text) - len(text.encode("ascii", "ignore")) - damaged >= damaged


def _code_page(sample: bytes) -> str:
    """Tell the Windows code pages of Chinese and of Western languages apart, and guess at no other."""
    runs = re.findall(rb"[\x80-\xff]+", sample)
    foreign = sum(map(len, runs))
    common_chinese = sum(map(len, re.findall(rb"(?:[\xa1-\xa3\xb0-\xd7][\xa1-\xfe]){2,}", sample)))
    if common_chinese > 0.7 * foreign:
        encoding = "gb18030"
    elif foreign < 1.5 * len(runs) or foreign <= 4:
        encoding = "cp1252"
    else:
        raise InvalidInputError("The file is not UTF-8. Save it as UTF-8, or name its encoding with --encoding.")
    logger.warning("The file is not UTF-8. If this guess is wrong, pass --encoding", extra={"encoding": encoding})
    return encoding
