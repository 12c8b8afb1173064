"""Hides what is not the speaker's own word: quotes, code, pasted or dictated text, and role-play."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from nightfold.language.extraction.turn import Turn
from nightfold.language.extraction.vocabulary import Vocabulary

# Ends a sentence for the tokenizer, and keeps every other character's place.
HIDDEN = "\0"
_CODE = re.compile(
    r"```.*?(?:```|\Z)|\"\"\".*?(?:\"\"\"|\Z)"
    r"|^[ \t]*(?:[>|$#]|//|--|(?:def|class|import|const|let|var|return|SELECT|File) |Traceback)[^\n]*"
    r"|^[ \t]*(?:\[|\d\d:)\d\d:\d\d[^\n]*"
    r"|^[^\n]*[{};][ \t]*$|\[[\w -]{1,30}:[^][]{0,2000}\]",
    re.DOTALL | re.MULTILINE,
)
_QUOTE = re.compile(
    r'"[^"]{1,4000}"|[“„][^“”„]{1,4000}[”“]|[「『«»][^「」『』«»]{1,4000}[」』»«]|`[^`\n]{1,400}`'
    r"|(?<![\w'’])['‘](?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,400}+['’](?!\w)"
)
_PARAGRAPH = re.compile(r"(?:[^\n]|\n(?![ \t]*\n))+")
_OPENING = re.compile(r"(?<!\d)[:：](?!//)|\n")
_SENTENCE_END = re.compile(r"[.!?](?=\s|$)|[。！？]|$")
_SCRIPT_LINE = re.compile(r"^[ \t]*(\w{1,20})[:：]", re.MULTILINE)
# An introduction stands at the start of a paragraph. Looking no further keeps long texts cheap.
_LEAD = 400
_LONGEST_NAME = 5


@cache
def _patterns(words: Vocabulary) -> dict[str, re.Pattern[str]]:
    flags = re.IGNORECASE | re.MULTILINE
    return {name: re.compile(pattern, flags) for name, pattern in words.lexicon["masks"].items()}


def own_words(turn: Turn, words: Vocabulary) -> str:
    """The turn's text, of the same length, with all that is not the speaker's own statement blanked."""
    patterns = _patterns(words)
    text = turn.text
    if _in_play(turn, patterns):
        return ""
    if play := patterns["play"].search(text, 0, _LEAD):
        text = text[: play.start()]
    text = _CODE.sub(lambda match: HIDDEN * len(match[0]), text)
    text = _QUOTE.sub(lambda match: HIDDEN * len(match[0]) if _is_speech(match[0], words) else match[0], text)
    awaited = bool(turn.before and patterns["awaited"].search(turn.before[-1].text[-_LEAD:]))
    pieces, done = [], 0
    for start, end in _material(text, words, pasted=awaited or _is_script(text)):
        pieces += [text[done:start], HIDDEN * (end - start)]
        done = end
    return "".join(pieces) + text[done:]


def _in_play(turn: Turn, patterns: dict[str, re.Pattern[str]]) -> bool:
    if patterns["play_over"].search(turn.text, 0, _LEAD):
        return False
    said = [earlier.text[:_LEAD] for earlier in turn.before if earlier.role == "user"]
    begun = [place for place, text in enumerate(said) if _opens_play(text, patterns["play"])]
    return bool(begun) and not any(patterns["play_over"].search(text) for text in said[begun[-1] :])


@lru_cache(maxsize=256)
def _opens_play(text: str, pattern: re.Pattern[str]) -> bool:
    """Cached, since every turn is asked about again by each of those that follow it."""
    return bool(pattern.search(text))


def _is_speech(quote: str, words: Vocabulary) -> bool:
    """Quotation marks around a title or a name hide nothing."""
    tokens = words.tokens(quote[:_LEAD])
    return len(tokens) > _LONGEST_NAME or any(token.has("self", "my", "you", "copula") for token in tokens)


def _is_script(text: str) -> bool:
    """Lines that begin with the same name again are a pasted dialogue."""
    names = _SCRIPT_LINE.findall(text)
    return len(set(names)) < len(names)


def _material(text: str, words: Vocabulary, *, pasted: bool) -> Iterator[tuple[int, int]]:
    """Once material begins it runs to the end, but for paragraphs in which the speaker turns aside."""
    for paragraph in _PARAGRAPH.finditer(text):
        start, end = paragraph.span()
        if pasted and not any(token.has("aside") for token in words.tokens(paragraph[0][:30].strip())[:1]):
            yield start, end
        elif found := _introduced(paragraph[0].lstrip("\n"), _patterns(words)):
            start = end - len(paragraph[0].lstrip("\n"))
            yield start + found[0], start + found[1] if found[1] else end
            pasted = pasted or not found[1]


def _introduced(paragraph: str, patterns: dict[str, re.Pattern[str]]) -> tuple[int, int | None] | None:
    """Where the material that a paragraph introduces begins, and where it ends if it does."""
    lead = paragraph[:_LEAD]
    if letter := patterns["letter"].search(lead):
        return letter.start(), None
    task = patterns["material"].search(lead)
    introduction = task or patterns["introduction"].search(lead)
    if not introduction:
        return None
    rest = introduction.end()
    stop = next(_SENTENCE_END.finditer(lead, rest))
    if opening := _OPENING.search(lead, rest, stop.end() + 1):
        hidden_already = lead[opening.end() :].lstrip().startswith(HIDDEN)
        labelled = not task and len(lead[opening.end() :].split()) == 1 and lead.isascii()
        return None if hidden_already or labelled else (opening.end(), None)
    if wording := patterns["wording"].search(lead, rest, stop.end()):
        return wording.start(), None
    if not task or HIDDEN in lead[rest:]:
        return None
    # "Proofread this." is followed by the text; "How do I say I live in Rome" holds it.
    return (rest, None) if len(lead[rest : stop.start()].split()) < 5 else (rest, stop.end())
