"""Text to token ids. A special token's spelling in a text, such as `[SEP]`, stays ordinary text."""

import json
import re
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import tokenizers

from nightfold.language.encoders.checkpoint import Checkpoint, unsupported
from nightfold.language.encoders.unigram import LONGEST_CACHED, PIECES, Unigram, can_segment, write_pieces

TOKENIZER, LAYOUT = "tokenizer.json", "layout.json"
# No vocabulary has many tokens that are longer.
_CHARACTERS_A_TOKEN = 16
# In place of a model, this spells out the normalized text as UTF-8, for `Unigram` to segment.
SPELLER = {
    "type": "BPE",
    "byte_fallback": True,
    "merges": [],
    "vocab": {f"<0x{byte:02X}>": byte for byte in range(256)},
}

Tokens = tuple[list[int], list[int]]
"""The ids of one input, and for each whether it is of the first or the second text."""


def write_tokenizer(checkpoint: Checkpoint, folder: Path) -> None:
    source = checkpoint.tokenizer
    layout = _special_tokens(checkpoint) | {"window": checkpoint.window, "lowercase": checkpoint.lowercase}
    (folder / LAYOUT).write_text(json.dumps(layout))
    ordinary = [token for token in source["added_tokens"] if not token["special"]]
    plain = source | dict.fromkeys(("truncation", "padding", "post_processor", "decoder")) | {"added_tokens": ordinary}
    if can_segment(source):
        write_pieces(source, folder)
        plain["model"] = SPELLER
    (folder / TOKENIZER).write_text(json.dumps(plain))


def _special_tokens(checkpoint: Checkpoint) -> dict[str, Any]:
    """What stands before, between and after the texts, and the type of the second text."""
    processor = checkpoint.tokenizer.get("post_processor") or {}
    match processor:
        case {"type": "BertProcessing", "cls": [_, start], "sep": [_, end]}:
            return {"start": [start], "between": [end], "end": [end], "second_type": 1}
        case {"type": "RobertaProcessing", "cls": [_, start], "sep": [_, end]}:
            return {"start": [start], "between": [end, end], "end": [end], "second_type": 0}
        case {"type": "TemplateProcessing", "pair": pair, "special_tokens": special}:
            gaps: list[list[int]] = [[]]
            for part in pair:
                if "Sequence" in part:
                    second_type = part["Sequence"]["type_id"]
                    gaps.append([])
                else:
                    gaps[-1] += special[part["SpecialToken"]["id"]]["ids"]
            return {"start": gaps[0], "between": gaps[1], "end": gaps[2], "second_type": second_type}
    raise unsupported(checkpoint.name, f"its tokenizer's post-processor is {processor.get('type')}")


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        library: Any = tokenizers.Tokenizer.from_file(str(folder / TOKENIZER))
        # From version 1 on, a tokenizer is compiled before use. The extras still hold the library below that.
        self._library = library.compile() if hasattr(library, "compile") else library
        self._unigram = Unigram(folder) if (folder / PIECES).exists() else None
        layout = json.loads((folder / LAYOUT).read_text())
        self._start, self._between, self._end = layout["start"], layout["between"], layout["end"]
        self._second_type, self._lowercase = layout["second_type"], layout["lowercase"]
        self.room: int = layout["window"] - len(self._start) - len(self._end)
        """How many tokens of a single text the model reads."""
        self._cached_word = lru_cache(maxsize=2**15)(self._word)

    def ids(self, text: str) -> list[int]:
        ids: list[int] = self._library.encode(text.lower() if self._lowercase else text, add_special_tokens=False).ids
        return self._unigram.ids(bytes(ids).decode()) if self._unigram else ids

    def leading_ids(self, text: str) -> list[int]:
        """Those that fit the window, at a cost that does not grow with the rest."""
        longest = self.room * _CHARACTERS_A_TOKEN
        return self.ids(text if len(text) <= longest else " ".join(text.split(maxsplit=longest))[:longest])[: self.room]

    def located(self, text: str) -> list[tuple[int, int, int]]:
        """Each token's id, and where it starts and ends in the text. For a unigram tokenizer."""
        return [
            (token, word.start() + start, word.start() + end)
            for word in re.finditer(r"\S+", text)
            for token, start, end in (self._cached_word if len(word[0]) <= LONGEST_CACHED else self._word)(word[0])
        ]

    def _word(self, word: str) -> list[tuple[int, int, int]]:
        assert self._unigram
        normalized = bytes(self._library.encode(word, add_special_tokens=False).ids).decode()
        pieces = self._unigram.pieces(normalized)
        # The first character is the space mark. Where normalizing changed the length, the places are stretched.
        stretch = len(word) / max(len(normalized) - 1, 1)
        ends = [round((end - 1) * stretch) for end in accumulate(length for _, length in pieces)]
        return [(token, start, end) for (token, _), start, end in zip(pieces, [0, *ends], ends, strict=False)]

    def framed(self, ids: list[int]) -> list[int]:
        framed: list[int] = self._start + ids[: self.room] + self._end
        return framed

    def single(self, text: str) -> Tokens:
        ids = self.framed(self.leading_ids(text))
        return ids, [0] * len(ids)

    def pair(self, first: list[int], second: list[int]) -> Tokens:
        """Two texts as one input. If they do not fit, the longer one is cut first."""
        room = self.room - len(self._between)
        first = first[: max(room // 2, room - len(second))]
        head, tail = self._start + first + self._between, second[: room - len(first)] + self._end
        return head + tail, [0] * len(head) + [self._second_type] * len(tail)
