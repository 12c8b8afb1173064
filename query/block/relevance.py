"""Which hits are worth a line. A search must rank even the worst; a block is better off without them."""

import re

from nightfold.language.analyzer import analyze
from nightfold.language.cues import Cue, opens_with
from nightfold.query.block.later_turns import things_named
from nightfold.query.block.lines import LEADING
from nightfold.query.hits import hit_of
from nightfold.query.question import Question
from nightfold.query.selection import Result
from nightfold.schemas.search import Hit

# A hit needs the best one's score to this power: after a clear answer little else enters, and after a weak one much.
_BEHIND_BEST = 2.4
# The least score is this many times the setting: for a turn, and for any hit of a general request.
_FOR_TURNS, _FOR_GENERAL = 2, 3
_OWN_SIGNALS = ("meaning", "keywords", "attribute", "second_hop")
# The share of the best hit's match that a hit needs. People keep to a subject, so what is said around their turns
# counts. With an assistant, the next turn is as likely about something else.
_AMONG_PEOPLE, _WITH_ASSISTANT = 0.08, 0.2
# The share of the least score that a fact needs by its own words. A turn needs all of it.
_OWN_OF_FACT = 0.5
# In `meaning`. Below it, one word that a turn shares with a task is chance.
_SAME_MATTER = 0.2
_NAME_IN_CODE = re.compile(r"[a-z][A-Z]|\w_\w")


class Relevance:
    """For one request. Takes its hits from the best down."""

    def __init__(self, question: Question, least: float) -> None:
        self._question, self._least = question, least
        self._best = self._best_match = 0.0
        self._place = -1

    def judge(self, result: Result) -> Hit | str:
        """The hit, or why it gets no line."""
        question = self._question
        self._place += 1
        floor = self._least * (_FOR_TURNS if result.is_turn else 1)
        least = self._least * _FOR_GENERAL if question.is_general else floor
        if self._place >= LEADING and not (question.asks_list or result.inherited):
            least = max(least, self._best**_BEHIND_BEST)
        if result.score < least:
            return f"Its score is below {least:.2g}."
        hit = hit_of(result)
        match = self._match(result, hit)
        share = _AMONG_PEOPLE if hit.speaker else _WITH_ASSISTANT
        is_exempt = question.asks_list or (result.inherited if hit.speaker else result.exact)
        if not is_exempt and match < share * self._best_match:
            return "It matches far less than the best hit, but for what was said around it."
        if not (hit.speaker or result.exact):
            if match < (floor if result.is_turn else _OWN_OF_FACT * floor):
                return "It hardly matches, but for when it was said or what was said around it."
            if self._is_chance(result, hit):
                return "It is a turn on another matter, with at most a word of the request."
        if not (result.exact or self._repeats_request(result, hit)):
            self._best, self._best_match = max(self._best, hit.score), max(self._best_match, match)
        return hit

    def _match(self, result: Result, hit: Hit) -> float:
        own, day = sum(result.signals[name] for name in _OWN_SIGNALS), result.signals["day"]
        return own + (day + result.signals["neighbours"] if hit.speaker else day * self._is_dated(hit))

    def _is_dated(self, hit: Hit) -> bool:
        """A wine for tonight is helped by what was said of tonight, and not by all that was said today."""
        question = self._question
        if question.is_lookup or question.recap or any(last < question.now.toordinal() for _, last in question.days):
            return True
        spans = [(first.toordinal(), last.toordinal()) for first, last in hit.dates]
        return any(first <= start and end <= last for start, end in spans for first, last in question.days)

    def _is_chance(self, result: Result, hit: Hit) -> bool:
        question = self._question
        if question.is_lookup or not result.is_turn or result.unit in result.mirror.facts_of:
            return False
        if result.signals["meaning"] >= _SAME_MATTER or (result.signals["day"] and self._is_dated(hit)):
            return False
        # What users say of themselves may be a preference that the reader missed.
        if opens_with(Cue.FIRST_PERSON, hit.text, hit.language):
            return False
        if any(map(_NAME_IN_CODE.search, hit.matched)):
            return False
        shared = set(analyze(" ".join(hit.matched)))
        # A query of a word or two is all keywords, and a name is never shared by chance.
        return len(shared) < min(2, len(question.terms)) and shared.isdisjoint(things_named(question.text))

    def _repeats_request(self, result: Result, hit: Hit) -> bool:
        """It is the request itself, or a bare question like it, and so no measure for the answers."""
        request = self._question.text
        return hit.text == request.strip() or (result.asks and len(hit.text) <= 2 * len(request))
