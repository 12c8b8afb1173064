"""From a turn's clauses to the statements it makes, each complete without its neighbours."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date

from nightfold.language.dates import find_dates
from nightfold.language.extraction.answers import last_question, statement_for
from nightfold.language.extraction.clauses import Clause, any_has, is_clause, sentences
from nightfold.language.extraction.frames import PEOPLE, Frame, parse
from nightfold.language.extraction.gist import terms
from nightfold.language.extraction.masking import own_words
from nightfold.language.extraction.rewording import items, job_and_employer, joined, old_value, replaced, said, trimmed
from nightfold.language.extraction.turn import Turn
from nightfold.language.extraction.vocabulary import Token, Vocabulary
from nightfold.schemas.claims import DateRange

CUES = frozenset({"change", "now", "correction", "addition"})

_LONGEST_CLAUSE = 60
_LONGEST_TAIL = 8
_LONGEST_AMENDMENT = 5


@dataclass(slots=True)
class Statement:
    text: str
    span: tuple[int, int]
    frame: Frame
    dates: list[DateRange]
    words: Vocabulary
    cues: set[str] = field(default_factory=set)
    replaces: list[str] = field(default_factory=list)
    tail: str = ""
    """What trails it and means nothing alone: ", about half a pack a day"."""
    forced: bool = False
    instruction: bool = False
    answer: bool = False
    impersonal: bool = False


def read_statement(text: str, span: tuple[int, int], today: date, words: Vocabulary) -> Statement:
    """Parse a text as it stands."""
    tokens = words.tokens(text)
    mentions = find_dates(text, today)
    for mention in mentions:
        _mark_date(tokens, mention.span, mention.range, today, relative=mention.relative)
    frame = parse(tokens, words)
    cues = {cue for token in tokens for cue in token.tags & CUES} | ({"now"} if frame.acquires else set())
    return Statement(text, span, frame, list(dict.fromkeys(mention.range for mention in mentions)), words, cues)


def _mark_date(tokens: list[Token], span: tuple[int, int], days: DateRange, today: date, *, relative: bool) -> None:
    """A date counts by its days, however it is written. One that only says when something changed does not count."""
    inside = [token for token in tokens if span[0] < token.end and token.start < span[1]]
    incidental = relative and days.first <= today and any_has(tokens, "change", "now", "ended", "since")
    name = f"{days.first:%m-%d}" if days.first == days.last else f"{days.first}..{days.last}"
    for token in inside:
        if token.terms or token.has("past", "future", "passing"):
            token.tags |= {"date"}
            token.terms = () if incidental and not token.has("kind:day") else (name,)


class Reader:
    """Reads one turn, keeping what later clauses lean on: the last subject, and signs of a change."""

    def __init__(self, turn: Turn, words: Vocabulary) -> None:
        self._turn, self._words = turn, words
        self._text = own_words(turn, words)
        self._found: list[Statement] = []
        self._cues: set[str] = set()
        self._last: Statement | None = None
        self._forced = False

    def statements(self) -> list[Statement]:
        for number, clauses in enumerate(sentences(self._words.tokens(self._text), self._words)):
            self._last = None
            if any(any_has(clause.tokens, "retraction") for clause in clauses):
                self._found.clear()
                continue
            if any(clause.mood == "supposition" and any_has(clause.tokens, "supposition") for clause in clauses):
                self._read_sentence(clauses)
                break
            self._read_sentence(clauses[self._read_answer(clauses) :] if not number and clauses else clauses)
        return [part for statement in self._folded() for part in self._atoms(statement)]

    def _read_answer(self, clauses: list[Clause]) -> int:
        asker = self._turn.before[-1] if self._turn.before else None
        if not asker or (asker.role, asker.speaker) == (self._turn.role, self._turn.speaker) or asker.role == "tool":
            return 0
        if is_clause(clauses[0].tokens, self._words) and len(clauses[0].tokens) > _LONGEST_TAIL:
            return 0
        question = last_question(asker.text, self._words) if "?" in asker.text or "？" in asker.text else None
        if not question or not (found := statement_for(question, self._text, clauses, self._words)):
            return 0
        text, used = found
        tokens = [token for clause in clauses[: used or 1] for token in clause.tokens]
        statement = self._statement(text, (tokens[0].start, tokens[-1].end))
        statement.answer, statement.instruction = True, statement.frame.attribute == "nickname"
        self._add(statement)
        return used

    def _read_sentence(self, clauses: list[Clause]) -> None:
        for place, clause in enumerate(clauses):
            tokens = trimmed(clause.tokens)
            forced = clause.forced or self._forced
            self._forced = forced and not tokens
            cues = {cue for token in clause.tokens for cue in token.tags & CUES}
            if any_has(clause.tokens, "objection") and not terms(clause.tokens) and place < len(clauses) - 1:
                cues.add("correction")
            if clause.mood == "instruction":
                self._read_instruction(clauses, place)
            elif (
                (clause.mood != "statement" and not (forced and clause.mood != "question"))
                or len(tokens) > _LONGEST_CLAUSE
                and not forced
            ):
                self._last = None
            elif (
                not any(token.terms and not token.has("vague", "light") for token in tokens)
                and not any_has(tokens, "ended")
                and not (forced and tokens)
            ):
                self._cues |= cues - {"addition"} if self._last is None or "correction" in cues else set()
                if self._last and not any_has(tokens, "self"):
                    self._last.cues |= cues
            else:
                self._read_clause(clause, tokens, cues, forced=forced)

    def _read_instruction(self, clauses: list[Clause], place: int) -> None:
        tokens = trimmed(clauses[place].tokens)
        for other in clauses[max(place - 1, 0) : place] + clauses[place + 1 : place + 2]:
            conditional = other.mood == "supposition" and not any_has(other.tokens, "supposition")
            if (
                other.tokens
                and tokens
                and (conditional or (any_has(other.tokens, "standing") and not terms(other.tokens)))
            ):
                tokens = sorted([*tokens, *other.tokens], key=lambda token: token.start)
        if terms(tokens) or any_has(tokens, "style"):
            statement = self._statement(said(self._text, tokens), (tokens[0].start, tokens[-1].end))
            statement.instruction = True
            self._add(statement)

    def _read_clause(self, clause: Clause, tokens: list[Token], cues: set[str], *, forced: bool) -> None:
        text, span = said(self._text, tokens), (tokens[0].start, tokens[-1].end)
        last = self._last if clause.joint else None
        whole = is_clause(tokens, self._words)
        if last and self._contrasts(last, clause, tokens, whole=whole):
            return
        statement = self._statement(text, span)
        statement.cues |= cues
        statement.forced = forced
        subject = statement.frame.subject
        if (subject == "it" or not whole or _only_value(statement.frame)) and self._amends(statement):
            return
        if last and (
            subject == "it" or (not whole and not statement.frame.equates and not _stands_alone(statement.frame))
        ):
            if len(tokens) <= _LONGEST_TAIL and not any_has(tokens, "you", "secret"):
                last.tail += self._text[last.span[1] : span[1]]
                last.span, last.cues = (last.span[0], span[1]), last.cues | cues
            return
        if subject == "dropped" and last:
            statement = self._with_subject(statement, last)
        elif subject == "other":
            statement = self._with_antecedent(statement)
        self._add(statement)

    def _statement(self, text: str, span: tuple[int, int]) -> Statement:
        statement = read_statement(text, span, self._turn.at.date(), self._words)
        if old := old_value(statement.frame.tokens, self._words):
            statement = self._reworded(statement, replaced(text, old, "", self._words))
            statement.replaces += terms(token for token in old if not token.has("light", "clock"))
            statement.cues.add("change")
            statement.frame.polarity, statement.frame.ended = not any_has(statement.frame.tokens, "negation"), False
        return statement

    def _reworded(self, statement: Statement, text: str) -> Statement:
        fresh = read_statement(text, statement.span, self._turn.at.date(), self._words)
        cues, replaces = statement.cues | fresh.cues, [*statement.replaces]
        return replace(statement, text=text, frame=fresh.frame, dates=fresh.dates, cues=cues, replaces=replaces)

    def _add(self, statement: Statement) -> None:
        statement.cues |= self._cues
        self._cues = set()
        self._found.append(statement)
        self._last = statement

    def _swap_last(self, statement: Statement) -> None:
        self._found[-1] = self._last = statement

    def _contrasts(self, last: Statement, clause: Clause, tokens: list[Token], *, whole: bool) -> bool:
        """ "…, not Tuesday" names the old value; "not on Tuesday but on Friday" gives the new."""
        denies = tokens[0].has("negation") and (not whole or any_has(tokens[1:2], "copula"))
        if denies and last.frame.polarity and len(tokens) <= _LONGEST_AMENDMENT and not last.instruction:
            if not self._words.spaced and not any_has(tokens[1:2], "copula") or not tokens[0].has("contradiction"):
                return False
            last.replaces += terms(self._statement(said(self._text, tokens), last.span).frame.tokens)
            last.cues.add("correction")
            return True
        rectifies = bool(clause.joint and clause.joint.has("contrast") and not whole) or tokens[0].has("copula", "it")
        if not rectifies or last.frame.polarity or len(tokens) > _LONGEST_AMENDMENT + 2:
            return False
        negation = [
            token for token in last.frame.tokens if token.has("negation", "anymore") and not token.has("article")
        ]
        if not negation or negation[0].start == last.frame.tokens[0].start and self._words.spaced:
            return False
        text = last.text
        for token in reversed(negation):
            text = (
                replaced(text, [token], "", self._words)
                if token.word == text[token.start : token.end].lower()
                else text
            )
        affirmed = self._reworded(last, text)
        amended = affirmed.frame.polarity and self._amended(
            affirmed, self._statement(said(self._text, tokens), last.span)
        )
        if amended:
            amended.span = last.span[0], tokens[-1].end
            self._swap_last(amended)
        return bool(amended)

    def _amends(self, fragment: Statement) -> bool:
        """ "Sorry, I meant Thursday" restates the statement before it, in this turn or the speaker's last."""
        cues = fragment.cues | self._cues
        if "correction" not in cues and not (fragment.frame.subject == "it" and cues & {"change", "now"}):
            return False
        earlier = self._found[-1:] or self._earlier()
        amended = next(filter(None, (self._amended(statement, fragment) for statement in reversed(earlier))), None)
        if amended and self._found:
            self._swap_last(amended)
        elif amended:
            self._add(amended)
        return bool(amended)

    def _amended(self, statement: Statement, fragment: Statement) -> Statement | None:
        new = [token for token in fragment.frame.tokens if token.terms and not token.has("light")]
        if not new or len(new) > _LONGEST_AMENDMENT or any_has(new, "vague") or not fragment.frame.polarity:
            return None
        frame = statement.frame
        kinds = {tag for token in new for tag in token.tags if tag.startswith("kind:") or tag == "date"}
        kinds -= {"kind:number"} if "date" in kinds else set()
        old = [t for t in frame.rest if t.has(*kinds) and ("date" in kinds or not t.has("date"))] or frame.value
        if (
            not old
            and (frame.equates or frame.attribute in {"allergy", "use"} or any_has(frame.rest, "naming"))
            and not kinds
        ):
            old = [token for token in frame.rest if token.terms and token is not frame.head]
            old = old[-1:] if any_has(frame.rest, "naming") else old
        if not old or len(old) > _LONGEST_AMENDMENT or terms(old) == terms(new):
            return None
        amended = self._reworded(statement, replaced(statement.text, old, said(fragment.text, new), self._words))
        amended.span, amended.replaces, amended.cues = fragment.span, terms(old), {"correction"}
        amended.answer, amended.tail = True, ""
        return amended

    def _earlier(self) -> list[Statement]:
        """What the same speaker said last."""
        before = self._turn.before
        for place in range(len(before) - 1, max(len(before) - 4, -1), -1):
            if (before[place].role, before[place].speaker) == (self._turn.role, self._turn.speaker):
                turn = replace(before[place], text=before[place].text[:1000], before=before[max(place - 1, 0) : place])
                return Reader(turn, self._words).statements()
        return []

    def _with_subject(self, statement: Statement, last: Statement) -> Statement:
        subject = last.frame.subject
        if subject in {"other", "it", "you"}:
            statement.frame.subject = subject
        agrees = not self._words.spaced or any_has(
            statement.frame.tokens[:3], "third_person", "third", "maybe_third_person"
        )
        coordinated = (
            self._text[last.span[1] : statement.span[0]].strip(" ,，") in self._words.lexicon["words"]["and"].split()
        )
        if (
            subject == "person"
            and (agrees or coordinated)
            or (
                subject == "self" and coordinated and not any_has(statement.frame.tokens[:1], "gerund", "adverb", "now")
            )
        ):
            return self._reworded(statement, joined(self._words, said(last.text, last.frame.named), statement.text))
        return statement

    def _with_antecedent(self, statement: Statement) -> Statement:
        """ "She" becomes the person named last, where there is just one to choose."""
        for earlier in reversed(self._found[-2:] or self._earlier()):
            people = earlier.frame.who or [t for t in earlier.frame.tokens if t.has(*PEOPLE)]
            if not people or statement.frame.named[0].has("anyone") and not earlier.frame.who:
                continue
            name = said(earlier.text, earlier.frame.named if earlier.frame.who else people[:1])
            name = name if earlier.frame.who else joined(self._words, self._words.grammar["mine"], name)
            pronoun = statement.frame.named[0]
            spoken = statement.text[pronoun.start : pronoun.end].lower()
            if pronoun.has("their"):
                name += self._words.grammar["possessive"]
            elif spoken != pronoun.word:
                name = joined(self._words, name, statement.frame.rest[0].word)
            return self._reworded(statement, replaced(statement.text, [pronoun], name, self._words))
        return statement

    def _folded(self) -> Iterator[Statement]:
        """ "I left Acme, I'm at Borealis now" is one change. Its text leaves the old value out."""
        found = self._found
        for place, statement in enumerate(found):
            neighbours = [*found[place + 1 : place + 2], *found[max(place - 1, 0) : place]]
            heir = next((other for other in neighbours if _succeeds(statement, other, self._words)), None)
            if heir is None or statement.forced:
                yield statement
                continue
            frame = statement.frame
            heir.replaces += (
                terms(frame.value or _objects(frame)) if not frame.polarity or frame.tense == "past" else []
            )
            heir.cues.add("change")

    def _atoms(self, statement: Statement) -> Iterable[Statement]:
        frame, texts = statement.frame, [statement.text]
        if frame.attribute == "allergy" or (not frame.polarity and any_has(frame.tokens, "consume")):
            whole = self._reworded(statement, statement.text + statement.tail) if statement.tail else statement
            if len(texts := items(whole.text, whole.frame, self._words)) > 1:
                statement = replace(statement, tail="")
        elif frame.attribute in {"occupation", "employer"} and "addition" not in statement.cues:
            texts = job_and_employer(statement.text, frame, self._words)
        if len(texts) == 1:
            return [statement]
        return [
            self._reworded(replace(statement, tail="" if place else statement.tail), text)
            for place, text in enumerate(texts)
        ]


def _objects(frame: Frame) -> list[Token]:
    skipped = frame.verb, frame.head, *frame.topic, *frame.who
    return [t for t in frame.tokens if t.terms and not t.has("light", "vague", "date") and t not in skipped]


def _only_value(frame: Frame) -> bool:
    return frame.subject == "dropped" and not frame.verb and not frame.attribute and frame.polarity


def _stands_alone(frame: Frame) -> bool:
    return frame.attribute not in {None, "own"} or any_has(frame.tokens, "kind:diet", "kind:restriction")


def _succeeds(statement: Statement, other: Statement, words: Vocabulary) -> bool:
    """Whether `other` states what holds now in place of `statement`, or spells out what it only announces."""
    old, new = statement.frame, other.frame
    if not new.polarity or new.tense != "present" or other.instruction or statement.instruction:
        return False
    if terms(old.who) != terms(new.who) or new.subject in {"you", "other", "it"}:
        return False
    objects = _objects(old)
    if old.polarity and old.tense == "present":
        announces = "change" in statement.cues and not old.value and not statement.tail and not old.equates
        empty = all(token.lemma in words.rules or token.lemma in {t.lemma for t in new.tokens} for token in objects)
        return announces and empty and statement.span < other.span
    if not (
        old.ended
        or (any_has(old.tokens, "former", "past") and other.cues & {"now", "change"})
        or (not old.polarity and other.cues - {"addition"})
    ):
        return False
    if old.attribute not in {None, "own", "use"} or new.attribute in {"residence", "employer"}:
        return (
            new.attribute == old.attribute != "allergy"
            or (not old.verb and old.attribute is None)
            or (not new.attribute and not new.verb)
        )
    kinds = {tag for token in objects for tag in token.tags if tag.startswith("kind:")} - {"kind:number", "kind:day"}
    same_verb = bool(old.verb and new.verb and old.verb.lemma == new.verb.lemma)
    plain = not new.verb or new.verb.has("usage", "single")
    return (
        any_has(new.tokens, *kinds)
        or same_verb
        or (plain and (not old.verb or old.verb.has("light")) and bool(other.cues) and words.spaced)
    )
