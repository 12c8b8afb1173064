"""From a turn's clauses to the statements it makes, each complete without its neighbours."""

from dataclasses import replace

from nightfold.language.extraction.answers import answer_to
from nightfold.language.extraction.atoms import atoms
from nightfold.language.extraction.clauses import Clause, is_clause
from nightfold.language.extraction.corrections import amended, is_contradiction, rectified, without_old_value
from nightfold.language.extraction.masking import own_words
from nightfold.language.extraction.moods import sentences
from nightfold.language.extraction.rewording import joined, replaced, said, trimmed
from nightfold.language.extraction.statement import Statement, cues_in
from nightfold.language.extraction.succession import folded
from nightfold.language.extraction.tokens import PEOPLE, Token, any_has, lead, substance, terms
from nightfold.language.extraction.turn import Turn
from nightfold.language.extraction.vocabulary import Vocabulary

# Beyond this length a turn is mostly a document, and only what its author says of themselves counts.
DOCUMENT_CHARACTERS = 600

_REMARK_CHARACTERS = 120
_LONGEST_CLAUSE = 60
_LONGEST_TAIL = 8
_TURNS_BACK = 3


class Reader:
    """Reads one turn, keeping what later clauses lean on: the last subject, and signs of a change."""

    def __init__(self, turn: Turn, words: Vocabulary) -> None:
        self._turn, self._words = turn, words
        self._text = own_words(turn, words)
        self._found: list[Statement] = []
        self._last: Statement | None = None
        self._cues: set[str] = set()
        self._forced = False
        self._said_before: list[Statement] | None = None

    def statements(self) -> list[Statement]:
        for number, clauses in enumerate(sentences(self._words.tokens(self._text), self._words)):
            if not (clauses and self._completes_last(clauses[0])):
                self._last = None
            if any(any_has(clause.tokens, "retraction") for clause in clauses):
                self._found.clear()
                continue
            answered = self._read_answer(clauses) if clauses and not number else 0
            self._read_sentence(clauses[answered:])
            if any(clause.mood == "supposition" and any_has(clause.tokens, "supposition") for clause in clauses):
                break
        return [atom for statement in folded(self._found) for atom in atoms(statement)]

    def _completes_last(self, clause: Clause) -> bool:
        """Joins a sentence to the one before where they tell of one change: "Changed supplier. It's Aldred now"."""
        last, tokens = self._last, trimmed(clause.tokens)
        if not last or last.instruction or len(self._text) > _REMARK_CHARACTERS or not 0 < len(tokens) <= _LONGEST_TAIL:
            return False
        names = any(not token.has("known") or token.kinds for token in substance(tokens))
        leans = any_has(tokens[:1], "it") or not is_clause(tokens, self._words)
        if clause.mood == "statement" and names and leans and "change" in last.cues | cues_in(tokens):
            clause.joint = tokens[0]
        return clause.joint is not None

    def _statement(self, tokens: list[Token], text: str | None = None) -> Statement:
        """Of these tokens of the turn, or of a text that stands for them."""
        start, end = tokens[0].start, tokens[-1].end
        own = self._words.tokens(text) if text else [token.shifted(-start) for token in tokens]
        return without_old_value(
            Statement.read(text or self._text[start:end], own, (start, end), self._turn.at.date(), self._words)
        )

    def _add(self, statement: Statement) -> None:
        statement.cues |= self._cues
        self._cues = set()
        self._found.append(statement)
        self._last = statement

    def _read_answer(self, clauses: list[Clause]) -> int:
        """How many of the opening clauses were a short answer to the turn before."""
        asker = self._turn.before[-1] if self._turn.before else None
        if not asker or asker.role == "tool" or _same_speaker(asker, self._turn):
            return 0
        if not (answer := answer_to(asker, self._text, clauses, self._words)):
            return 0
        statement = self._statement(
            [t for clause in clauses[: answer.clauses or 1] for t in clause.tokens], answer.text
        )
        statement.composed, statement.instruction = True, statement.frame.attribute == "nickname"
        self._add(statement)
        return answer.clauses

    def _read_sentence(self, clauses: list[Clause]) -> None:
        for place, clause in enumerate(clauses):
            tokens = trimmed(clause.tokens)
            forced = (clause.forced or self._forced) and clause.mood != "question"
            # "Remember this:" points to what comes next.
            self._forced = forced and not terms(tokens)
            if clause.mood == "instruction":
                if any_has(tokens[-1:], "me") and not clause.tokens[-1].has("please"):
                    tokens = clause.tokens[clause.tokens.index(tokens[0]) :]  # "Jo" is a name, and German for "yeah".
                self._read_instruction(tokens, clauses[max(place - 1, 0) : place] + clauses[place + 1 : place + 2])
            elif forced and not self._forced:
                self._read_clause(clause, tokens, forced=True)
            elif clause.mood != "statement" or len(tokens) > _LONGEST_CLAUSE:
                self._last = None
            elif not substance(tokens) and not any_has(tokens, "ended", "mover"):
                self._note_cues(clause.tokens, goes_on=place < len(clauses) - 1)
            elif (self._last and clause.joint) or self._may_be_fact(tokens):
                self._read_clause(clause, tokens, forced=False)

    def _may_be_fact(self, tokens: list[Token]) -> bool:
        """The longer the turn, the more of it is talk about the world, and the clearer the sign that a fact needs."""
        if len(self._text) <= _REMARK_CHARACTERS or any_has(tokens, "self", "my"):
            return True
        if len(self._text) > DOCUMENT_CHARACTERS:
            return False
        first = tokens[lead(tokens) :][:1]
        return (
            any_has(first, "other", "copula", "have", "past", "maybe_past")
            or any_has(tokens, "change", "now", "ended")
            or any(token.kinds or token.lemma in self._words.rules for token in tokens)
        )

    def _note_cues(self, tokens: list[Token], *, goes_on: bool) -> None:
        """A clause that says nothing itself, such as "sorry, my mistake", colours its neighbour."""
        cues = cues_in(tokens)
        if goes_on and any_has(tokens, "objection") and not terms(tokens):
            cues.add("correction")
        if self._last is None or "correction" in cues:
            self._cues |= cues - {"addition"}
        if self._last and not any_has(tokens, "self"):
            self._last.cues |= cues

    def _read_instruction(self, tokens: list[Token], neighbours: list[Clause]) -> None:
        if not substance(tokens):
            return
        for other in neighbours:
            conditional = any_has(other.tokens[:1], "condition") or any_has(other.tokens[-1:], "condition")
            if conditional or (any_has(other.tokens, "standing") and not terms(other.tokens)):
                tokens = sorted([*tokens, *other.tokens], key=lambda token: token.start)
        statement = self._statement(tokens, said(self._text, tokens))
        statement.instruction = True
        self._add(statement)

    def _read_clause(self, clause: Clause, tokens: list[Token], *, forced: bool) -> None:
        statement = self._statement(tokens)
        statement.cues |= cues_in(clause.tokens)
        statement.forced = forced
        last = self._last if clause.joint else None
        whole = is_clause(tokens, self._words)
        if (last and self._contrasts(last, clause, statement, whole=whole)) or self._amends(statement, whole=whole):
            return
        if statement.frame.subject == "other":
            statement = self._with_antecedent(statement)
        if last and _trails(statement, last, whole=whole):
            if forced or (len(tokens) <= _LONGEST_TAIL and not statement.frame.has("you", "secret", "wish")):
                last.tail += self._text[last.span[1] : statement.span[1]]
                last.span, last.cues = (last.span[0], statement.span[1]), last.cues | statement.cues
            else:
                self._last = None
        elif last and clause.joint and statement.frame.subject == "dropped":
            self._add(_with_subject(statement, last, coordinated=clause.joint.has("and")))
        else:
            self._add(statement)

    def _contrasts(self, last: Statement, clause: Clause, statement: Statement, *, whole: bool) -> bool:
        if last.frame.polarity and not last.instruction and is_contradiction(statement, whole=whole):
            last.replaces += terms(statement.frame.tokens)
            last.cues.add("correction")
            return True
        after_but = bool(clause.joint and clause.joint.has("contrast")) and not whole
        if last.frame.polarity or not (after_but or any_has(statement.frame.tokens[:1], "copula", "it")):
            return False
        if result := rectified(last, statement):
            self._found[-1] = self._last = result
        return bool(result)

    def _amends(self, fragment: Statement, *, whole: bool) -> bool:
        """A bare value with a sign of correction restates the statement before it, in this turn or the last."""
        frame, cues = fragment.frame, fragment.cues | self._cues
        points_back = frame.subject == "it" and bool(cues & {"change", "now", "correction"})
        bare = not whole or (
            frame.subject in {"self", "dropped"} and not frame.verb and not frame.attribute and frame.has("meant")
        )
        if not points_back and not (bare and "correction" in cues):
            return False
        earlier = self._found[-1:] or self._earlier()
        result = next(filter(None, (amended(statement, fragment) for statement in reversed(earlier))), None)
        if result:
            del self._found[-1:]
            self._add(result)
        return bool(result)

    def _earlier(self) -> list[Statement]:
        """What the same speaker said last."""
        if self._said_before is None:
            before = self._turn.before[-_TURNS_BACK:]
            place = max((n for n, turn in enumerate(before) if _same_speaker(turn, self._turn)), default=None)
            self._said_before = []
            if place is not None and len(before[place].text) <= DOCUMENT_CHARACTERS:
                turn = replace(before[place], before=before[max(place - 1, 0) : place])
                self._said_before = Reader(turn, self._words).statements()
        return self._said_before

    def _with_antecedent(self, statement: Statement) -> Statement:
        """Puts the person who was named last in the place of "she"."""
        words, pronoun = self._words, statement.frame.named[0]
        for earlier in reversed(self._found[-2:] or self._earlier()):
            if name := _person_in(earlier, as_subject=pronoun.has("anyone")):
                if pronoun.has("their"):
                    name += words.grammar["possessive"]
                contracted = [token.word for token in statement.frame.rest[:1] if token.start == pronoun.start]
                return statement.reworded(replaced(statement.text, [pronoun], joined(words, name, *contracted), words))
        return statement


def _same_speaker(first: Turn, second: Turn) -> bool:
    return (first.role, first.speaker) == (second.role, second.speaker)


def _person_in(statement: Statement, *, as_subject: bool) -> str:
    frame = statement.frame
    if frame.who:
        return said(statement.text, frame.named).removesuffix(statement.words.grammar["possessive"])
    people = [token for token in frame.tokens if token.has(*PEOPLE) and not token.has("verb")]
    if as_subject or len(people) != 1 or not frame.has("my", "have", "self"):
        return ""
    return joined(statement.words, statement.words.grammar["mine"], said(statement.text, people))


def _with_subject(statement: Statement, last: Statement, *, coordinated: bool) -> Statement:
    """Gives "… and works at Pawsome" the subject of the clause before it."""
    frame, subject = statement.frame, last.frame.subject
    if subject in {"other", "it", "you"}:
        frame.subject = subject
    agrees = not statement.words.spaced or any_has(frame.tokens[:3], "third_person", "third", "maybe_third_person")
    if (subject == "person" and (agrees or coordinated)) or (
        subject == "self" and coordinated and not any_has(frame.tokens[:1], "gerund", "adverb", "now")
    ):
        return statement.reworded(joined(statement.words, said(last.text, last.frame.named), statement.text))
    return statement


def _trails(statement: Statement, last: Statement, *, whole: bool) -> bool:
    """Whether it means something only as part of the statement before it."""
    frame = statement.frame
    if frame.subject in {"it", "other"}:
        return True
    follows_on = "now" in statement.cues and (
        not last.frame.polarity or last.frame.tense == "past" or (last.frame.has("mover") and not last.frame.objects)
    )
    stands_alone = frame.attribute not in {None, "own"} or frame.has("kind:diet", "kind:restriction")
    stands_alone = stands_alone or (frame.equates and (not frame.announced or last.frame.equates))
    return not (whole or follows_on or stands_alone)
