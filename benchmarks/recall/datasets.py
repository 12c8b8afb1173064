"""Reads LoCoMo, LongMemEval and MemDaily files into events, and questions with the turns that answer them."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from dateutil.parser import parse

# LoCoMo's questions of this category have no answer in the conversation.
_UNANSWERABLE = 5


class Question(NamedTuple):
    text: str
    evidence: set[str]
    """Event ids."""
    asked_at: datetime


class History(NamedTuple):
    user: str
    events: list[dict[str, Any]]
    questions: list[Question]


def read(path: Path) -> Iterator[History]:
    """A file holds one history or a list of them, of any of the three data sets."""
    content = json.loads(path.read_text(encoding="utf-8"))
    items = content if isinstance(content, list) else [content]
    for place, item in enumerate(items):
        reader = _memdaily if "message_list" in item else _longmemeval if "haystack_sessions" in item else _locomo
        history = reader(f"{path.stem}-{place}", item)
        if questions := [question for question in history.questions if question.evidence]:
            yield history._replace(events=[e for e in history.events if e["content"].strip()], questions=questions)


def _event(user: str, session: object, name: object, text: str, at: datetime, **who: str) -> dict[str, Any]:
    ids = {"user_id": user, "session_id": str(session), "event_id": str(name)}
    return ids | who | {"content": text, "timestamp": at.isoformat()}


def _from_digits(stamp: str) -> datetime:
    return datetime(*map(int, re.findall(r"\d+", stamp)), tzinfo=UTC)


def _locomo(user: str, item: dict[str, Any]) -> History:
    talk, events, number = item.get("conversation", item), [], 1
    while turns := talk.get(f"session_{number}"):
        began = parse(talk[f"session_{number}_date_time"]).replace(tzinfo=UTC)
        for second, turn in enumerate(turns):
            caption = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            at = began + timedelta(seconds=second)
            events.append(_event(user, number, turn["dia_id"], turn["text"] + caption, at, speaker=turn["speaker"]))
        number += 1
    known = {event["event_id"] for event in events}
    questions = [
        Question(asked["question"], known & _turn_names(asked["evidence"]), at + timedelta(days=1))
        for asked in item["qa"]
        if asked["category"] != _UNANSWERABLE
    ]
    return History(user, events, questions)


def _turn_names(labels: list[str]) -> set[str]:
    """Some labels hold several turns, a stray colon or a leading zero."""
    return {f"D{session}:{turn}" for session, turn in re.findall(r"D:?0*(\d+):0*(\d+)", " ".join(labels))}


def _longmemeval(user: str, item: dict[str, Any]) -> History:
    events, evidence = [], set()
    for session, turns in enumerate(item["haystack_sessions"]):
        began = _from_digits(item["haystack_dates"][session])
        for second, turn in enumerate(turns):
            name, at = f"{session}:{second}", began + timedelta(seconds=second)
            events.append(_event(user, session, name, turn["content"], at, role=turn["role"]))
            evidence.update([name] if turn.get("has_answer") else [])
    return History(user, events, [Question(item["question"], evidence, _from_digits(item["question_date"]))])


def _memdaily(user: str, item: dict[str, Any]) -> History:
    times = [_from_digits(message["time"]) for message in item["message_list"]]
    events = [
        _event(user, at.date(), message["mid"], message["message"], at)
        for message, at in zip(item["message_list"], times, strict=True)
    ]
    # Its generator leaves a marker where it failed to word a question.
    worded = [asked for asked in item["question_list"] if "[ERROR" not in asked["question"]]
    questions = [Question(q["question"], set(map(str, q["target_step_id"])), _from_digits(q["time"])) for q in worded]
    return History(user, events, questions)
