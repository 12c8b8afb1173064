"""Whether 3/4/2027 is in April or in March, judged by the language of the words around it."""

import re
from functools import cache

from nightfold.language.detect import HAN, KANA_AND_HANGUL
from nightfold.language.lexicon import lexicons

# The nearest words decide, since a text may quote another language.
_REACHES = (40, 300)
_CLEAR_LEAD = 2
_WORD = re.compile(rf"[^\W\d_{HAN}{KANA_AND_HANGUL}]+")
# Spanish, French, Portuguese, Italian, Dutch, Polish and Turkish, and what German puts before a date.
_DAY_FIRST_WORDS = """
    el la los las un una de del al en es y que mi mis por para con desde hasta tengo estoy soy voy fue nos fecha cita
    le les une du au est et je j ai suis mon ma mes nous vous il elle pour avec dans sur depuis jusqu rendez
    o os um uma da dos das em na ao eu sou tenho vou foi meu minha com dia consulta nasci
    lo gli di dal della nel ho sono mio mia che fino entro scade nato nata appuntamento
    het een ik mijn op van tot vanaf sinds heb ben zijn voor naar niet wij afspraak
    w z od dnia dniu jest jestem mam mamy nie oraz wizyta
    ve bir bu benim var tarihinde tarihi tarihli kadar itibaren randevum
    ab termin geboren geburtstag datum frist
"""
# Their letters and Russian's, outside names, and the German "am" that is neither "I am" nor "9 am".
_DAY_FIRST_MARKS = re.compile(r"\b[a-z]*[à-öø-ž]\w*|[а-яё]+|(?<!\b[Ii] )(?<!\d )\b[Aa]m(?= \d)")
# Chinese, Japanese and Korean put the month before the day, wherever the year stands.
_MONTH_FIRST_MARKS = re.compile(rf"[{HAN}{KANA_AND_HANGUL}]|\b[Oo]n(?= \d)")
_MORE_ENGLISH = "it was will due until since born starts ends expires deadline appointment meeting birthday flight"
# Common words of the other languages too. Against a sign of those, each counts half.
_SHARED_WORDS = "i me my we he her is was on of to by do no at for had been over want has"
# "Los Angeles" says nothing of the language around it.
_NAME = re.compile(r"(?<=[\w,] )[A-Z]\w+")


@cache
def _words() -> list[frozenset[str]]:
    german, english = (lexicons()[code]["detect"]["words"] for code in ("de", "en"))
    day_first, shared = frozenset(f"{german} {_DAY_FIRST_WORDS}".split()), frozenset(_SHARED_WORDS.split())
    return [day_first, frozenset(f"{english} {_MORE_ENGLISH}".split()) - shared, shared]


def is_day_first(text: str, span: tuple[int, int]) -> bool | None:
    """None where the language cannot be told."""
    for reach in _REACHES:
        sample = _NAME.sub("_", text[max(span[0] - reach, 0) : span[1] + reach])
        words = _WORD.findall(sample.lower())
        day_first, english, shared = (sum(word in known for word in words) for known in _words())
        for_day = day_first + len(_DAY_FIRST_MARKS.findall(sample))
        for_month = english + len(_MONTH_FIRST_MARKS.findall(sample)) + (shared / 2 if for_day else shared)
        if abs(for_day - for_month) >= _CLEAR_LEAD:
            break
    return None if for_day == for_month else for_day > for_month
