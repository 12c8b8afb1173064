"""Any Kafka client can feed Nightfold: this one imports nothing of it.

    NIGHTFOLD_KAFKA_SERVERS=localhost:9092 python examples/kafka_producer.py
    nightfold search "What can't Emma eat?" --user emma

Start `nightfold worker` first: it makes the topic, and turns these events into memories.
"""

import json
import os
from datetime import datetime
from uuid import uuid4

from kafka import KafkaProducer

TOPIC = os.environ.get("NIGHTFOLD_KAFKA_TOPIC", "nightfold.events")
TURNS = [
    ("user", "I'm allergic to peanuts."),
    ("assistant", "Noted. I'll leave them out."),
    ("user", "I moved to Hamburg last month."),
]


def main() -> None:
    producer = KafkaProducer(bootstrap_servers=os.environ.get("NIGHTFOLD_KAFKA_SERVERS", "localhost:9092"), acks="all")
    for role, content in TURNS:
        event = {
            "user_id": "emma",
            "content": content,
            # The rest is optional. With an id, an event that is sent twice is stored once.
            "event_id": str(uuid4()),
            "session_id": "kafka-example",
            "role": role,
            "timestamp": datetime.now().astimezone().isoformat(),
        }
        # The user's id as the key sends the event straight to the worker that owns this user.
        sent = producer.send(TOPIC, key=event["user_id"].encode(), value=json.dumps(event).encode()).get(timeout=30)
        print(f"partition {sent.partition}, offset {sent.offset}: {content}")
    producer.close()


if __name__ == "__main__":
    main()
