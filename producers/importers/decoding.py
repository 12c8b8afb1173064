"""From bytes to text, whichever program saved the file."""

import codecs
import logging
import re
from functools import partial
from itertools import dropwhile, islice
from typing import IO

import chardet

from nightfold.schemas.errors import InvalidInputError

logger = logging.getLogger(__name__)

# Unicode sets U+FFFF aside for uses like this. It lets one damaged row be reported while the others are read.
DAMAGED = "\uffff"
MARK_DAMAGE = "nightfold.mark_damage"
codecs.register_error(MARK_DAMAGE, lambda error: (DAMAGED, getattr(error, "end", 0)))

# What Windows, macOS and spreadsheets save. With rarer ones among them, a few accents often fit a wrong one best.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp850", "cp874", "cp932", "cp949"),
    *("gb18030", "big5", "euc-jp", "iso8859-2", "koi8-r", "mac-roman"),
)
# One accented word in a short row scores 0.01. Below that, most guesses are wrong.
_LEAST_CONFIDENCE = 0.008
_ASCII = re.compile(rb"[\x01-\x7f]+")
# In pairs, which keeps UTF-16 in step.
_FAR_FROM_ACCENTS = re.compile(rb"(?:\A|(?<=[\x01-\x7f]{24}))(?:[\x01-\x7f]{2})+(?=[\x01-\x7f]{24}|\Z)")
_BLOCK, _MOST_BLOCKS, _SAMPLE = 2**16, 2**10, 2**11


def detect_encoding(stream: IO[bytes]) -> str:
    guess = chardet.detect(_sample(stream), include_encodings=_ENCODINGS, no_match_encoding=None, compat_names=False)
    encoding, kind = guess["encoding"] and guess["encoding"].replace("ascii", "utf-8"), guess["mime_type"]
    if encoding is None and kind != "application/octet-stream":
        raise InvalidInputError(
            f"The file is {kind}, not text. Unpack it, or save it as CSV or plain text. For Chroma, name the folder."
        )
    if encoding is None or guess["confidence"] < _LEAST_CONFIDENCE:
        raise InvalidInputError(
            "The file is not text, or its encoding is unclear. Save it as CSV or plain text in UTF-8, or pass "
            "--encoding: utf-8 if it has damaged bytes, or a code page such as cp1252."
        )
    if not encoding.startswith("utf"):
        logger.warning("The file is not UTF-8. If this guess is wrong, pass --encoding", extra={"encoding": encoding})
    return encoding


def _sample(stream: IO[bytes]) -> bytes:
    """The first bytes beyond ASCII, with their neighbours. English fits every code page, and would outvote them."""
    blocks = dropwhile(_ASCII.fullmatch, islice(iter(partial(stream.read, _BLOCK), b""), _MOST_BLOCKS))
    return _FAR_FROM_ACCENTS.sub(b"", b"".join(islice(blocks, 2)).removesuffix(b"\x1a"))[:_SAMPLE]
