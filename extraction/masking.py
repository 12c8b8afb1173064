"""Finds what is, by its very form, not the speaker's own word: code, tagged blocks, quotations and transcripts."""

import re
from collections.abc import Iterator

from nightfold.extraction.windows import Place
from nightfold.language.analyzer import analyze
from nightfold.language.redaction import LEFT_OUT, REDACTED
from nightfold.language.wording import wording

# Stands for a character that is not to be read, and keeps the places of the others.
HIDDEN = "\0"
_LONGEST_TITLE = 5

_FENCE = re.compile(r"```.*?(?:```|\Z)|^~~~.*?(?:^~~~|\Z)|\"\"\".*?(?:\"\"\"|\Z)", re.DOTALL | re.MULTILINE)
_LEFT_OUT = re.compile(re.escape(LEFT_OUT))
_QUOTED_LINE = re.compile(r"^[ \t]*>.*", re.MULTILINE)
_CAPTION = re.compile(r"\[[\w -]{1,30}:[^][]{0,2000}\]")
# How memory products list what they recall.
_DATED_ITEM = re.compile(r"^[ \t]*[-*•] [\[(]\d{4}-\d\d-\d\d.*", re.MULTILINE)
_RECALLED = re.compile(
    r"^[#*\[ ]{0,8}(?:[^\n]{0,30}\b(?:memor(?:y|ies)|(?:about|of|on) the user|user (?:profile|context|facts))"
    r"[^\n.?!]{0,30}|context|documents?|sources?|search results?)"
    r"(?::[*\] ]{0,4}|(?<=\w)[*\] ]{0,4}(?=\s*\n(?:[-*•]|1[.)]) ))"
    # A list ends with its last item, and anything else at an empty line.
    r"\r?\n\s*+(?:(?:[ \t]*+(?:[-*•]|\d{1,3}[.)]) .*\n?(?:[ \t]++\S.*\n?)*+)++|(?:[ \t]*+\S.*\n?)++)",
    re.IGNORECASE | re.MULTILINE,
)
_TAG = re.compile(r"<(/?)([A-Za-z][\w:-]{0,60})(?:\s[^<>]{0,500})?>")
# Hosts wrap the user's own words in these, and people style them with the rest.
_OWN_TAGS = re.compile(r"(?:user|human)(?:[-_](?:query|message|input|prompt|request))?|query|message|task|p|b|i|u|em")
_MEMORY_TAG = re.compile(r"memor(?:y|ies)$|^recalled|(?:mem|mem0|memory|zep)[-_](?:context|blocks?|recall)$")
_AI_LINE = re.compile(r"^[ \t*]*(?:assistant|ai|bot|chatgpt|claude|gemini)\**[:：]", re.IGNORECASE | re.MULTILINE)
_USER_LINE = re.compile(r"^[ \t*]*(?:user|human|me|you)\**[:：]", re.IGNORECASE | re.MULTILINE)
_QUOTATION = re.compile(r'(?<![\w"])"[^"]{1,4000}"|[“„][^“”„]{1,4000}[”“]|[「『«»][^「」『』«»]{1,4000}[」』»«]')

_OURS = r"\[(?:withheld|private)\]"
# Filled in, it makes the whole turn look like test data.
_CLOSING_SECRET = re.compile(rf"{re.escape(REDACTED)}(?=[.,;!。，\n]|$)")
_MARK = re.compile(rf"(?P<alone>(?:^|(?<=[.!?]\s)|(?<=[。！？])){_OURS}(?![.,。]))|{_OURS}", re.MULTILINE)


def without_envelopes(text: str) -> str:
    """Blanks what a program put around the speaker's words, which the reader would take for more of the same."""
    # Read as words, our own marks would pass for a request not to remember.
    text = _CLOSING_SECRET.sub(" " * len(REDACTED), text)
    text = _MARK.sub(lambda mark: (" " if mark["alone"] else "X") * len(mark[0]), text)
    return _blanked(text, _envelopes(text), " ")


def foreign_blocks(text: str) -> list[Place]:
    """No fact may touch these."""
    asides = [match.span() for pattern in (_QUOTED_LINE, _CAPTION) for match in pattern.finditer(text)]
    return [*_envelopes(text), *asides]


def quotations(text: str) -> list[Place]:
    """A fact may hold one, such as a title, and may not lie within one."""
    return [match.span() for match in _QUOTATION.finditer(text)]


def own_words(text: str) -> str:
    """For a model that might take a quoted speech for the speaker's. A title or a name stays."""
    speeches = [
        (start, end)
        for start, end in quotations(text)
        if len(analyze(text[start:end])) > _LONGEST_TITLE or _speaks(text[start:end])
    ]
    return _blanked(text, [*foreign_blocks(text), *speeches], HIDDEN)


def _envelopes(text: str) -> list[Place]:
    blocks = [
        match.span() for pattern in (_FENCE, _DATED_ITEM, _RECALLED, _LEFT_OUT) for match in pattern.finditer(text)
    ]
    return [*blocks, *_tagged(text), *_transcript(text)]


def _blanked(text: str, places: list[Place], filler: str) -> str:
    pieces, done = [], 0
    for start, end in sorted(places):
        pieces += [text[done:start], filler * (end - max(start, done))]
        done = max(done, end)
    return "".join(pieces) + text[done:]


def _speaks(quote: str) -> bool:
    return wording(quote, None).is_personal


def _tagged(text: str) -> Iterator[Place]:
    opened: dict[str, int] = {}
    for tag in _TAG.finditer(text):
        name = tag[2].lower()
        if _OWN_TAGS.fullmatch(name):
            yield tag.span()
        elif not tag[1]:
            opened.setdefault(name, tag.start())
        elif name in opened:
            yield opened.pop(name), tag.end()
    # Another product's block, cut off before its end. `#include <memory>` does not begin a line.
    for name, start in opened.items():
        if _MEMORY_TAG.search(name) and text[start - 1 : start] in ("", "\n"):
            yield start, len(text)


def _transcript(text: str) -> Iterator[Place]:
    if (answer := _AI_LINE.search(text)) and (question := _USER_LINE.search(text)):
        *_, last = _AI_LINE.finditer(text)
        end = text.find("\n\n", last.end())
        yield min(answer.start(), question.start()), len(text) if end < 0 else end
