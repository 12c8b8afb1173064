"""Short ways for tests to talk to a client."""

import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

START = datetime(2026, 3, 2, 10, tzinfo=UTC)  # A Monday.
USER = "emma"


def event(text, day=0, user=USER, **fields):
    return {"user_id": user, "content": text, "timestamp": START + timedelta(days=day)} | fields


def say(memory, *texts, day=0, **fields):
    """One turn a day."""
    events = [event(text, day + place, **fields) for place, text in enumerate(texts)]
    return memory.wait(memory.publish(events), timeout=120)


def facts(memory, status="active", user=USER):
    return list(memory.memories(user_id=user, kinds=["fact"], status=status))


def texts(rows):
    return sorted(row.text for row in rows)


def fact_with(memory, word, status="active", user=USER):
    (found,) = (fact for fact in facts(memory, status, user) if word in fact.text)
    return found


def in_days(days):
    return datetime.now(UTC) + timedelta(days=days)


def cli(*arguments, stdin="", **variables):
    command = [sys.executable, "-m", "nightfold", *map(str, arguments)]
    environment = os.environ | {"COLUMNS": "160"} | variables
    return subprocess.run(command, input=stdin, capture_output=True, text=True, env=environment, timeout=180)
