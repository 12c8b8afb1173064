"""Which of the known languages a text is in, judged by its function words and letters."""

import re
from functools import cache
from typing import NamedTuple

from nightfold.language.lexicon import lexicons

HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f"
KANA_AND_HANGUL = "\u3040-\u30ff\uac00-\ud7af"

_SAMPLE_CHARACTERS = 600
_WORD = re.compile(rf"[^\W\d_{HAN}{KANA_AND_HANGUL}]+")
_OTHER_SCRIPT = re.compile(f"[{KANA_AND_HANGUL}]|[\u0370-\u1dff]+|[ñãõłęąśżğı]")
# Japanese writes Han characters too. Those before a kana letter are no sign of Chinese.
_KANJI = re.compile(f"(?<![{HAN}])[{HAN}]+(?=[\u3040-\u30ff])")
# Dutch, Nordic and Romance languages share "is", "me" or "du" with ours. These words give them away.
_OTHER_WORDS = """
    je suis ai le les une est et avec pour pas mon mes nous vous dans que qui sur il elle habite aime où
    el una estoy soy tengo por para con mi mis muy pero y gusta vivo en dónde del las eu sou uma não meu minha em
    sono ho di che mio mia della abito ik het een mijn niet heb voor zijn naar jag är och inte min jeg og ikke på
    jestem mam się nie jest ve bir de la los un ya también tenho já fui estou com anche gli
"""


class _Signs(NamedTuple):
    words: frozenset[str]
    marks: re.Pattern[str] | None


@cache
def _signs() -> dict[str | None, _Signs]:
    signs: dict[str | None, _Signs] = {}
    for code, tables in lexicons().items():
        if table := tables.get("detect"):
            marks = re.compile(table["marks"]) if "marks" in table else None
            signs[code] = _Signs(frozenset(table.get("words", "").split()), marks)
    known = frozenset().union(*(found.words for found in signs.values()))
    return signs | {None: _Signs(frozenset(_OTHER_WORDS.split()) - known, _OTHER_SCRIPT)}


def detect(text: str) -> str | None:
    """The language's code. None for another language, or where nothing tells, as in a bare name."""
    sample = _KANJI.sub("", text[:_SAMPLE_CHARACTERS].lower())
    words = _WORD.findall(sample)
    votes: dict[str | None, int] = {}
    for code, signs in _signs().items():
        votes[code] = sum(map(signs.words.__contains__, words))
        if signs.marks:
            votes[code] += len(signs.marks.findall(sample))
    first, second, *_ = sorted(votes, key=votes.__getitem__, reverse=True)
    return first if votes[first] > votes[second] else None
