"""Secrets that are known by a label: "the password for the router is …", `DB_PASSWORD=…`, "… is my PIN"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from nightfold.language.cuts import Span
from nightfold.language.redaction.values import (
    Form,
    Piece,
    fits,
    is_grammar,
    is_number,
    is_reference,
    is_year,
    names_a_secret,
    pieces,
    plain_secret,
    whole,
)
from nightfold.language.redaction.words import UNSPACED, Label, LabelKind, Words, fold, is_label, labels, listed, role

WORDY: tuple[LabelKind, ...] = LabelKind.PHRASES, LabelKind.STATING, LabelKind.PASSWORDS

# How many pieces may lie between a label and its value, and how many words a phrase may have.
_REACH, _LONGEST_PHRASE = 16, 26
_REACH_WITHOUT_LINK = 7
_NEAR = 50
_REST_OF_NAME = re.compile(r"""(?:[_\d-][\w-]{0,30})?\\?["']?\]?\*{0,2}(?= {0,20}[:=])|\*\*| ?\r?\n""", re.ASCII)
# The label is part of a longer name, or a string in a program.
_IN_CODE = re.compile(r"""[_}]|-[a-z]|["'](?:[,)\]>]| \w+=)""")
_NEXT_WORD = re.compile(r" ([a-zа-я]{2,20})(?![!-~])")
# In an environment variable, any word may be a secret.
_SETTING = re.compile(r"[A-Z_]*(?:SECRET|PASS|TOKEN|_KEY)=")
# No place has both a digit and such a sign in its name, so "in Otter!77" is a value.
_NO_PLACE = re.compile(r"(?=.*\d).+[!#$%&*].")
_PAIR = re.compile(r"(?<![^\s:])[\w.@-]{2,40}(?: ?/ ?|:| and | und | y | et | e )(?=\S)")
_NEXT_ITEM = re.compile(r"[,;]?\s{1,8}(?:[-*•] |\d\d?[.)] )?")
_LAST_WORD = re.compile(rf"""(?<![^\s{UNSPACED}:])["'“「]?[!-~]{{4,60}}["'”」]?[ ,—-]{{0,3}}$""")
_UNSPACED_WORD = re.compile(f" ?([{UNSPACED}]{{2,6}})")
_END_OF_SENTENCE = re.compile(r"[.!?] |[\n。！？]")


def by_label(text: str, folded: str) -> Iterator[Span]:
    done = 0
    for found in labels(text, folded):
        # Of a label that is merely repeated, the last one will do.
        is_repeated = folded.startswith(folded[found.start : found.end + 1], found.end + 1)
        if found.start < done or is_repeated or not (label := in_context(found, folded)):
            continue
        if _SETTING.fullmatch(text, label.start, label.end + 1):
            label = label._replace(kind=LabelKind.PASSWORDS)
        if label.kind == LabelKind.LOGINS:
            spans = list(_after_name(text, folded, label))
        else:
            spans = list(_after(text, folded, label)) or list(_before(text, folded, label))
        done = max((end for _, end in spans), default=done)
        yield from spans


def is_secret_field(name: str, value: str) -> bool:
    """Whether a name such as `db_password` makes its whole value a secret."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name[-100:])
    folded, start = fold(name), value[:200]
    piece = Piece(Form.QUOTED, 0, len(start), start, fold(start))
    for found in labels(name, folded):
        if (label := in_context(found, folded)) and not listed(Words.TOPICS).search(folded, found.end):
            # `password_prod` holds one, while `password_changed` and `key` hold something else.
            if found.end < len(name) and not fits(piece, label.kind, is_stated=False):
                continue
            is_telling = label.kind not in (LabelKind.VAGUE_CODES, LabelKind.LOGINS) and folded != "key"
            if is_telling and _is_value(piece, "", label, is_stated=True):
                return True
    return False


def in_context(label: Label, folded: str) -> Label | None:
    """What the label means among these words: nothing in "password manager", `sort_key` or "the LED on pin 101"."""
    before = _END_OF_SENTENCE.split(folded[max(label.start - _NEAR, 0) : label.start])[-1]
    after = _END_OF_SENTENCE.split(folded[label.end : label.end + _NEAR])[0]
    topic = listed(Words.TOPICS).match(after := after.lstrip(" _-"))
    if topic and not after[topic.end() :][:1].isdigit():
        return None
    last = re.findall(r"[^\W_]+", before[-30:])[-2:] if before[-1:] not in ",:" else []
    if any(listed(Words.QUALIFIERS).fullmatch(words) for words in (" ".join(last), *last[-1:])):
        return label if label.kind in WORDY and last[-1] not in ("hashed", "de", "di") else None
    if label.kind not in (LabelKind.PINS, LabelKind.VAGUE_CODES, LabelKind.VAGUE_PASSWORDS):
        return label
    around = f"{before} | {after}"
    is_guarded = listed(Words.GUARDED).search(around)
    if listed(Words.INNOCENT).search(f"{before[-16:]} | {after[:16]}" if is_guarded else around):
        return None
    if is_guarded and label.kind != LabelKind.PINS:
        return label._replace(kind=LabelKind.CODES if label.kind == LabelKind.VAGUE_CODES else LabelKind.PASSWORDS)
    # "The code is 4471" may be a secret, and "the colour code is 4471" is not.
    is_qualified = last and not listed(Words.GRAMMAR, Words.FILLERS).fullmatch(last[-1])
    return None if label.kind == LabelKind.VAGUE_CODES and is_qualified else label


def is_counted(piece: Piece, folded: str) -> bool:
    """Whether it is a number with a unit after it, as in "12 characters"."""
    return (
        is_number(piece)
        and not piece.mark
        and bool(listed(Words.UNITS).match(folded[piece.end : piece.end + 24].lstrip()))
    )


@dataclass
class _Walk:
    """What lay between a label and the piece at hand."""

    label: Label
    link: str | None
    """The "is" or the sign just before the piece."""
    steps: int = 0
    last: Words | None = None
    old: Piece | None = None
    """The value after "from"."""
    has_strayed: bool = False
    """The sentence turned to something else, so that only a link leads back to a value."""
    is_past_clause: bool = False
    is_after_article: bool = False

    @property
    def is_stated(self) -> bool:
        return self.link is not None or not self.steps or self.last == Words.TARGETS

    def pass_over(self, piece: Piece) -> None:
        found = Words.LINKS if piece.form == Form.SIGN else role(piece.folded, self.label.language)
        if self.last == Words.SOURCES and not found and not listed(Words.GRAMMAR).fullmatch(piece.folded):
            self.old = piece
        elif found != Words.TARGETS:
            self.old = None
        if found == Words.LINKS or piece.mark == ":":
            self.link = ":" if piece.mark == ":" else piece.folded
        elif found != Words.FILLERS and piece.form != Form.OTHER:
            # What the link led to was no value.
            self.is_past_clause |= bool(self.link) and not found and not listed(Words.CHANGES).match(piece.folded)
            self.link = None
        self.has_strayed |= bool(listed(Words.TROUBLES).search(piece.folded)) or (is_number(piece) and not self.old)
        self.is_past_clause |= "," in (piece.mark, piece.text) or piece.text in ("，", "、")
        self.is_past_clause |= bool(listed(Words.CONJUNCTIONS).fullmatch(piece.folded))
        self.is_after_article = bool(listed(Words.ARTICLES).fullmatch(piece.folded))
        self.steps, self.last = self.steps + 1, found


def _after(text: str, folded: str, label: Label) -> Iterator[Span]:
    """Walk from a label over "for the router is" to its value, if it has one."""
    name = _REST_OF_NAME.match(folded, label.end)
    if listed(Words.TOPICS).search(name[0]) if name else _IN_CODE.match(folded, label.end):
        return
    walk = _Walk(label, "" if label.kind == LabelKind.STATING else None)
    for piece in islice(pieces(text, folded, name.end() if name else label.end), _REACH):
        if piece.is_blanked:
            return
        if (
            span := _evident(folded, walk, piece)
            or _plain(text, folded, walk, piece)
            or _unspaced(folded, label, piece)
        ):
            yield from [walk.old.span] if walk.old and walk.last == Words.TARGETS else []
            yield span
            yield from _further(text, folded, label, piece, span[1])
            return
        if _ends_walk(walk, piece) or folded[label.start : label.end] in piece.folded or len(piece.text) > _NEAR:
            return
        walk.pass_over(piece)


def _ends_walk(walk: _Walk, piece: Piece) -> bool:
    if piece.mark in (".", ";") or (piece.mark == "?" and walk.steps):
        return True
    # Another field begins.
    is_field = is_label(piece.folded) or (piece.mark == ":" and not role(piece.folded, walk.label.language))
    if is_field and walk.link is not None:
        return True
    if (walk.is_past_clause or walk.has_strayed) and listed(Words.FIELDS, Words.INNOCENT).search(piece.folded):
        return True
    return walk.label.kind not in WORDY and bool(listed(Words.INNOCENT).search(piece.folded))


def _evident(folded: str, walk: _Walk, piece: Piece) -> Span | None:
    """A value that looks like a secret in itself."""
    kind = walk.label.kind
    if not _is_value(piece, folded, walk.label, is_stated=walk.is_stated):
        return None
    if walk.link is None:
        # "For server01" names a place, "from Otter77" is told by what follows, and 2021 is a year.
        is_date = is_year(piece) and (walk.steps or _is_subject(folded, piece))
        is_place = walk.last == Words.PLACES and not _NO_PLACE.match(piece.folded)
        is_other = walk.has_strayed or is_place or walk.last == Words.SOURCES or is_date
        is_astray = walk.last != Words.TARGETS and (walk.is_after_article or walk.steps > _REACH_WITHOUT_LINK)
        if is_other or is_astray or kind == LabelKind.VAGUE_PASSWORDS:
            return None
        if not walk.is_stated and (
            kind in (LabelKind.VAGUE_CODES, LabelKind.KEYS) or (walk.steps > 2 and _is_subject(folded, piece))
        ):
            return None
    # "The postal code is" has its adjective after the label in many languages.
    return (
        None
        if kind == LabelKind.VAGUE_CODES and walk.steps > 1 and walk.last != Words.FILLERS
        else whole(piece, folded)
    )


def _is_subject(folded: str, piece: Piece) -> bool:
    """As in "the password on my Galaxy S24Ultra keeps failing": the sentence goes on about it."""
    word = _NEXT_WORD.match(folded, piece.end)
    if not word or word[1] in ("is", "not"):
        return bool(word)
    return not listed(Words.FILLERS, Words.GRAMMAR, Words.CHANGES, Words.PLACES, Words.TARGETS).fullmatch(word[1])


def _is_value(piece: Piece, folded: str, label: Label, *, is_stated: bool) -> bool:
    if is_counted(piece, folded):
        return False
    if piece.form == Form.QUOTED and is_stated and label.kind in WORDY:
        return len(piece.text) >= 3 and not is_reference(piece.folded) and not _is_message(piece)
    if label.kind == LabelKind.CODES and not is_stated and len(piece.text) < 4:
        return False
    return fits(piece, label.kind, is_stated=is_stated)


def _is_message(piece: Piece) -> bool:
    """As in `"password": "Enter your password"`."""
    return any(label.kind in WORDY for label in labels(piece.text, piece.folded)) and " " in piece.text


def _plain(text: str, folded: str, walk: _Walk, piece: Piece) -> Span | None:
    """A value of ordinary words. It counts only after a link such as "is", or a phrase such as "with the"."""
    label, link = walk.label, walk.link
    if piece.form != Form.WORD or label.kind not in WORDY or role(piece.folded, label.language):
        return None
    if link == "=" and folded[piece.start - 1] == "=":
        # A setting: its value is any one word that names nothing else.
        if text[label.start].isupper() or not (piece.mark in (",", ")") or names_a_secret(piece)):
            return None if is_reference(piece.folded) else whole(piece, folded)
        return None
    if link in ("=", "==") and ("_" in piece.text or "." in piece.text):
        return None
    if (link is None and walk.steps and walk.last != Words.TARGETS) or (walk.has_strayed and link != ":"):
        return None
    if walk.is_past_clause or is_label(piece.folded) or (label.kind != LabelKind.PHRASES and is_grammar(piece)):
        return None
    following = list(
        islice(pieces(text, folded, piece.start), _LONGEST_PHRASE if label.kind == LabelKind.PHRASES else 9)
    )
    before = folded[max(label.start - _NEAR, 0) : label.start]
    if label.language in ("zh", "ja", "ko", "ru") and piece.text.isascii():
        # In another script a Latin word stands out, unless the sentence goes on: "is kept in Chrome".
        after = "".join(other.folded for other in following[1:3] if other.form == Form.RUN)
        link = ":" if not after or listed(Words.FILLERS).match(after) or listed(Words.CHANGES).search(after) else None
    elif walk.last == Words.TARGETS and link is None:
        link = (
            "to" if walk.steps < 6 and listed(Words.CHANGES).search(before + folded[label.end : piece.start]) else None
        )
    elif link is None and label.kind == LabelKind.PHRASES:
        link = "" if len(following) >= 12 and not listed(Words.GRAMMAR, Words.STATES).fullmatch(piece.folded) else None
    elif link is None and listed(Words.INTRODUCERS).fullmatch(" ".join(before.split()[-2:])):
        link = ""
    elif link is None and len(following) == 1 and len(piece.text) >= 6:
        is_account = listed(Words.GUARDED, Words.FIELDS).search(before)
        link = "" if is_account and not listed(Words.TROUBLES, Words.ABOUT).search(before) else None
    return None if link is None else plain_secret(following, label.kind, label.language, link)


def _unspaced(folded: str, label: Label, piece: Piece) -> Span | None:
    """As in "密码是我爱你1314": a few characters run into digits, where a sentence would go on to a unit."""
    link = listed(Words.LINKS).match(folded[label.end : piece.start]) if label.kind == LabelKind.PASSWORDS else None
    word = link and _UNSPACED_WORD.fullmatch(folded, label.end + link.end(), piece.start)
    if not word or not is_number(piece) or len(piece.text) < 3 or is_counted(piece, folded):
        return None
    is_talk = listed(Words.TROUBLES, Words.CHANGES, Words.PLACES, Words.INNOCENT, Words.ABOUT).search(
        folded, label.end, piece.start
    )
    return None if is_talk else (word.start(1), piece.end)


def _further(text: str, folded: str, label: Label, value: Piece, position: int) -> Iterator[Span]:
    """The new value after the old one, or the rest of a list."""
    while True:
        position += value.form == Form.QUOTED
        gap = _NEXT_ITEM.match(folded, position) if label.kind == LabelKind.CODES else None
        ahead = islice(pieces(text, folded, gap.end() if gap else position), 7)
        piece = next((piece for piece in ahead if not _joins(piece, label)), None)
        if not piece or is_counted(piece, folded) or "=" in piece.text or ":" in piece.text:
            return
        is_alike = is_number(piece) == is_number(value) and abs(len(piece.text) - len(value.text)) <= 1
        if not fits(piece, label.kind, is_stated=is_alike) or not (is_alike or label.kind in WORDY):
            return
        yield (span := whole(piece, folded))
        value, position = piece, span[1]


def _joins(piece: Piece, label: Label) -> bool:
    """As the words of "…, and the new one is …" do."""
    if piece.mark == "." or listed(Words.INNOCENT, Words.GUARDED).search(piece.folded):
        return False
    if piece.form == Form.RUN:
        return bool(role(piece.folded, label.language) == Words.TARGETS or listed(Words.CHANGES).search(piece.folded))
    is_joining = listed(Words.TARGETS, Words.FILLERS, Words.LINKS, Words.CHANGES, Words.CONJUNCTIONS).fullmatch(
        piece.folded
    )
    return bool(is_joining) or piece.folded in ("", "the", "one", "want", "->", "→")


def _before(text: str, folded: str, label: Label) -> Iterator[Span]:
    """As in "Otter77x is my wifi password"."""
    links = [link.span() for link in listed(Words.NAMED_AFTER).finditer(folded, max(label.start - 30, 0), label.start)]
    if listed(Words.NAMED_AFTER).fullmatch(folded, label.start, label.end):
        links.append((label.start, label.start))
    for start, end in links:
        if _END_OF_SENTENCE.search(folded, end, label.start) or "," in folded[end : label.start]:
            continue
        if word := _LAST_WORD.search(folded, max(start - 66, 0), start):
            for piece in islice(pieces(text, folded, word.start()), 1):
                if (
                    label.kind != LabelKind.VAGUE_CODES
                    and fits(piece, label.kind, is_stated=False)
                    and not is_year(piece)
                ):
                    yield piece.span


def _after_name(text: str, folded: str, label: Label) -> Iterator[Span]:
    """As in "I log in with admin / Otter77x"."""
    window = _END_OF_SENTENCE.split(folded[label.end : label.end + 80])[0]
    for pair in _PAIR.finditer(listed(Words.TROUBLES).split(window)[0]):
        for piece in islice(pieces(text, folded, label.end + pair.end()), 1):
            is_path = "/" in piece.text or window[max(pair.start() - 1, 0)] == "/"
            if not is_path and fits(piece, LabelKind.VAGUE_PASSWORDS, is_stated=False):
                yield piece.span
