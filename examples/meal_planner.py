"""A meal planner that heeds an allergy and a Monday habit from earlier conversations.

    python examples/meal_planner.py ["What should I cook on Monday?"]

It asks the OpenAI-compatible endpoint in OPENAI_BASE_URL, with OPENAI_MODEL and OPENAI_API_KEY.
Without one it prints the prompt that it would send.
"""

import os
import sys
from datetime import UTC, datetime, timedelta
from tempfile import TemporaryDirectory

import httpx

import nightfold

USER = "emma"
# Weeks ago, the day of the week (0 is Monday), and what she said. She never calls the pasta a habit.
EARLIER = [
    (5, 2, "I'm allergic to peanuts."),
    (4, 0, "I cooked pasta for dinner today."),
    (3, 0, "I cooked pasta for dinner today."),
    (3, 4, "My sister Maren lives in Lisbon."),
    (2, 0, "I cooked pasta for dinner today."),
    (1, 0, "I cooked pasta for dinner today."),
]


def earlier_conversations() -> list[dict[str, object]]:
    today = datetime.now(UTC).replace(hour=19, minute=0, second=0, microsecond=0)
    monday = today - timedelta(days=today.weekday())
    days = [(monday + timedelta(weeks=-weeks, days=weekday), text) for weeks, weekday, text in EARLIER]
    return [{"user_id": USER, "session_id": str(day.date()), "timestamp": day, "content": text} for day, text in days]


def ask(endpoint: str, messages: list[dict[str, str]]) -> str:
    response = httpx.post(
        f"{endpoint.rstrip('/')}/chat/completions",
        headers={"Authorization": f"Bearer {os.environ.get('OPENAI_API_KEY', 'none')}"},
        json={"model": os.environ.get("OPENAI_MODEL", "gpt-4o-mini"), "messages": messages},
        timeout=120,
    )
    return str(response.raise_for_status().json()["choices"][0]["message"]["content"])


def main(question: str) -> None:
    with TemporaryDirectory() as folder, nightfold.connect(folder) as memory:
        memory.wait(memory.publish(earlier_conversations()))
        memory.consolidate()  # In production this runs every night. It is what finds the habit.

        context = memory.context(question, user_id=USER)
        messages = [
            {"role": "system", "content": f"You plan meals.\n\n{context.text}"},
            {"role": "user", "content": question},
        ]
        if endpoint := os.environ.get("OPENAI_BASE_URL"):
            answer = ask(endpoint, messages)
            memory.add([messages[-1], {"role": "assistant", "content": answer}], user_id=USER, session_id="today")
            print(answer)
        else:
            print("OPENAI_BASE_URL is not set. This is the prompt that would be sent:")
            for message in messages:
                print(f"\n[{message['role']}]\n{message['content']}")


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]) or "What should I cook for dinner on Monday?")
