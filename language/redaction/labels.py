"""Secrets that are known by a label: "the password for the router is …", `DB_PASSWORD=…`, "… is my PIN"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from nightfold.language.redaction.values import (
    Piece,
    Span,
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
from nightfold.language.redaction.words import UNSPACED, Kind, Label, Role, fold, is_label, labels, listed, role

WORDY: tuple[Kind, ...] = "phrases", "stating", "passwords"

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
            label = label._replace(kind="passwords")
        if label.kind == "logins":
            spans = list(_after_name(text, folded, label))
        else:
            spans = list(_after(text, folded, label)) or list(_before(text, folded, label))
        done = max((end for _, end in spans), default=done)
        yield from spans


def is_secret_field(name: str, value: str) -> bool:
    """Whether a name such as `db_password` makes its whole value a secret."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name[-100:])
    folded, start = fold(name), value[:200]
    piece = Piece("quoted", 0, len(start), start, fold(start))
    for found in labels(name, folded):
        if (label := in_context(found, folded)) and not listed("topics").search(folded, found.end):
            # `password_prod` holds one, while `password_changed` and `key` hold something else.
            if found.end < len(name) and not fits(piece, label.kind, is_stated=False):
                continue
            is_telling = label.kind not in ("vague_codes", "logins") and folded != "key"
            if is_telling and _is_value(piece, "", label, is_stated=True):
                return True
    return False


def in_context(label: Label, folded: str) -> Label | None:
    """What the label means among these words: nothing in "password manager", `sort_key` or "the LED on pin 101"."""
    before = _END_OF_SENTENCE.split(folded[max(label.start - _NEAR, 0) : label.start])[-1]
    after = _END_OF_SENTENCE.split(folded[label.end : label.end + _NEAR])[0]
    topic = listed("topics").match(after := after.lstrip(" _-"))
    if topic and not after[topic.end() :][:1].isdigit():
        return None
    last = re.findall(r"[^\W_]+", before[-30:])[-2:] if before[-1:] not in ",:" else []
    if any(listed("qualifiers").fullmatch(words) for words in (" ".join(last), *last[-1:])):
        return label if label.kind in WORDY and last[-1] not in ("hashed", "de", "di") else None
    if label.kind not in ("pins", "vague_codes", "vague_passwords"):
        return label
    around = f"{before} | {after}"
    is_guarded = listed("guarded").search(around)
    if listed("innocent").search(f"{before[-16:]} | {after[:16]}" if is_guarded else around):
        return None
    if is_guarded and label.kind != "pins":
        return label._replace(kind="codes" if label.kind == "vague_codes" else "passwords")
    # "The code is 4471" may be a secret, and "the colour code is 4471" is not.
    is_qualified = last and not listed("grammar", "fillers").fullmatch(last[-1])
    return None if label.kind == "vague_codes" and is_qualified else label


def is_counted(piece: Piece, folded: str) -> bool:
    return (
        is_number(piece) and not piece.mark and bool(listed("units").match(folded[piece.end : piece.end + 24].lstrip()))
    )


@dataclass
class _Walk:
    """What lay between a label and the piece at hand."""

    label: Label
    link: str | None
    """The "is" or the sign just before the piece."""
    steps: int = 0
    last: Role | None = None
    old: Piece | None = None
    """The value after "from"."""
    has_strayed: bool = False
    """The sentence turned to something else, so that only a link leads back to a value."""
    is_past_clause: bool = False
    is_after_article: bool = False

    @property
    def is_stated(self) -> bool:
        return self.link is not None or not self.steps or self.last == "targets"

    def pass_over(self, piece: Piece) -> None:
        found = "links" if piece.form == "sign" else role(piece.folded, self.label.language)
        if self.last == "sources" and not found and not listed("grammar").fullmatch(piece.folded):
            self.old = piece
        elif found != "targets":
            self.old = None
        if found == "links" or piece.mark == ":":
            self.link = ":" if piece.mark == ":" else piece.folded
        elif found != "fillers" and piece.form != "other":
            # What the link led to was no value.
            self.is_past_clause |= bool(self.link) and not found and not listed("changes").match(piece.folded)
            self.link = None
        self.has_strayed |= bool(listed("troubles").search(piece.folded)) or (is_number(piece) and not self.old)
        self.is_past_clause |= "," in (piece.mark, piece.text) or piece.text in ("，", "、")
        self.is_past_clause |= bool(listed("conjunctions").fullmatch(piece.folded))
        self.is_after_article = bool(listed("articles").fullmatch(piece.folded))
        self.steps, self.last = self.steps + 1, found


def _after(text: str, folded: str, label: Label) -> Iterator[Span]:
    """Walk from a label over "for the router is" to its value, if it has one."""
    name = _REST_OF_NAME.match(folded, label.end)
    if listed("topics").search(name[0]) if name else _IN_CODE.match(folded, label.end):
        return
    walk = _Walk(label, "" if label.kind == "stating" else None)
    for piece in islice(pieces(text, folded, name.end() if name else label.end), _REACH):
        if piece.is_blanked:
            return
        if (
            span := _evident(folded, walk, piece)
            or _plain(text, folded, walk, piece)
            or _unspaced(folded, label, piece)
        ):
            yield from [walk.old.span] if walk.old and walk.last == "targets" else []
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
    if (walk.is_past_clause or walk.has_strayed) and listed("fields", "innocent").search(piece.folded):
        return True
    return walk.label.kind not in WORDY and bool(listed("innocent").search(piece.folded))


def _evident(folded: str, walk: _Walk, piece: Piece) -> Span | None:
    kind = walk.label.kind
    if not _is_value(piece, folded, walk.label, is_stated=walk.is_stated):
        return None
    if walk.link is None:
        # "For server01" names a place, "from Otter77" is told by what follows, and 2021 is a year.
        is_date = is_year(piece) and (walk.steps or _is_subject(folded, piece))
        is_place = walk.last == "places" and not _NO_PLACE.match(piece.folded)
        is_other = walk.has_strayed or is_place or walk.last == "sources" or is_date
        is_astray = walk.last != "targets" and (walk.is_after_article or walk.steps > _REACH_WITHOUT_LINK)
        if is_other or is_astray or kind == "vague_passwords":
            return None
        if not walk.is_stated and (kind in ("vague_codes", "keys") or (walk.steps > 2 and _is_subject(folded, piece))):
            return None
    # "The postal code is" has its adjective after the label in many languages.
    return None if kind == "vague_codes" and walk.steps > 1 and walk.last != "fillers" else whole(piece, folded)


def _is_subject(folded: str, piece: Piece) -> bool:
    """As in "the password on my Galaxy S24Ultra keeps failing": the sentence goes on about it."""
    word = _NEXT_WORD.match(folded, piece.end)
    if not word or word[1] in ("is", "not"):
        return bool(word)
    return not listed("fillers", "grammar", "changes", "places", "targets").fullmatch(word[1])


def _is_value(piece: Piece, folded: str, label: Label, *, is_stated: bool) -> bool:
    if is_counted(piece, folded):
        return False
    if piece.form == "quoted" and is_stated and label.kind in WORDY:
        return len(piece.text) >= 3 and not is_reference(piece.folded) and not _is_message(piece)
    if label.kind == "codes" and not is_stated and len(piece.text) < 4:
        return False
    return fits(piece, label.kind, is_stated=is_stated)


def _is_message(piece: Piece) -> bool:
    """As in `"password": "Enter your password"`."""
    return any(label.kind in WORDY for label in labels(piece.text, piece.folded)) and " " in piece.text


def _plain(text: str, folded: str, walk: _Walk, piece: Piece) -> Span | None:
    """A value of ordinary words needs a link, or something that does a link's work."""
    label, link = walk.label, walk.link
    if piece.form != "word" or label.kind not in WORDY or role(piece.folded, label.language):
        return None
    if link == "=" and folded[piece.start - 1] == "=":
        # A setting: its value is any one word that names nothing else.
        if text[label.start].isupper() or not (piece.mark in (",", ")") or names_a_secret(piece)):
            return None if is_reference(piece.folded) else whole(piece, folded)
        return None
    if link in ("=", "==") and ("_" in piece.text or "." in piece.text):
        return None
    if (link is None and walk.steps and walk.last != "targets") or (walk.has_strayed and link != ":"):
        return None
    if walk.is_past_clause or is_label(piece.folded) or (label.kind != "phrases" and is_grammar(piece)):
        return None
    following = list(islice(pieces(text, folded, piece.start), _LONGEST_PHRASE if label.kind == "phrases" else 9))
    before = folded[max(label.start - _NEAR, 0) : label.start]
    if label.language in ("zh", "ja", "ko", "ru") and piece.text.isascii():
        # In another script a Latin word stands out, unless the sentence goes on: "is kept in Chrome".
        after = "".join(other.folded for other in following[1:3] if other.form == "run")
        link = ":" if not after or listed("fillers").match(after) or listed("changes").search(after) else None
    elif walk.last == "targets" and link is None:
        link = "to" if walk.steps < 6 and listed("changes").search(before + folded[label.end : piece.start]) else None
    elif link is None and label.kind == "phrases":
        link = "" if len(following) >= 12 and not listed("grammar", "states").fullmatch(piece.folded) else None
    elif link is None and listed("introducers").fullmatch(" ".join(before.split()[-2:])):
        link = ""
    elif link is None and len(following) == 1 and len(piece.text) >= 6:
        is_account = listed("guarded", "fields").search(before)
        link = "" if is_account and not listed("troubles", "about").search(before) else None
    return None if link is None else plain_secret(following, label.kind, label.language, link)


def _unspaced(folded: str, label: Label, piece: Piece) -> Span | None:
    """As in "密码是我爱你1314": a few characters run into digits, where a sentence would go on to a unit."""
    link = listed("links").match(folded[label.end : piece.start]) if label.kind == "passwords" else None
    word = link and _UNSPACED_WORD.fullmatch(folded, label.end + link.end(), piece.start)
    if not word or not is_number(piece) or len(piece.text) < 3 or is_counted(piece, folded):
        return None
    is_talk = listed("troubles", "changes", "places", "innocent", "about").search(folded, label.end, piece.start)
    return None if is_talk else (word.start(1), piece.end)


def _further(text: str, folded: str, label: Label, value: Piece, position: int) -> Iterator[Span]:
    """The new value after the old one, or the rest of a list."""
    while True:
        position += value.form == "quoted"
        gap = _NEXT_ITEM.match(folded, position) if label.kind == "codes" else None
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
    if piece.mark == "." or listed("innocent", "guarded").search(piece.folded):
        return False
    if piece.form == "run":
        return bool(role(piece.folded, label.language) == "targets" or listed("changes").search(piece.folded))
    is_joining = listed("targets", "fillers", "links", "changes", "conjunctions").fullmatch(piece.folded)
    return bool(is_joining) or piece.folded in ("", "the", "one", "want", "->", "→")


def _before(text: str, folded: str, label: Label) -> Iterator[Span]:
    """As in "Otter77x is my wifi password"."""
    links = [link.span() for link in listed("named_after").finditer(folded, max(label.start - 30, 0), label.start)]
    if listed("named_after").fullmatch(folded, label.start, label.end):
        links.append((label.start, label.start))
    for start, end in links:
        if _END_OF_SENTENCE.search(folded, end, label.start) or "," in folded[end : label.start]:
            continue
        if word := _LAST_WORD.search(folded, max(start - 66, 0), start):
            for piece in islice(pieces(text, folded, word.start()), 1):
                if label.kind != "vague_codes" and fits(piece, label.kind, is_stated=False) and not is_year(piece):
                    yield piece.span


def _after_name(text: str, folded: str, label: Label) -> Iterator[Span]:
    """As in "I log in with admin / Otter77x"."""
    window = _END_OF_SENTENCE.split(folded[label.end : label.end + 80])[0]
    for pair in _PAIR.finditer(listed("troubles").split(window)[0]):
        for piece in islice(pieces(text, folded, label.end + pair.end()), 1):
            is_path = "/" in piece.text or window[max(pair.start() - 1, 0)] == "/"
            if not is_path and fits(piece, "vague_passwords", is_stated=False):
                yield piece.span
