"""Retrieval recall: the share of a question's evidence turns among the first k turns that a search cites.

python -m benchmarks.recall locomo/*.json [--k 10] [--rerank] [--context 800] [--ablate] [--thresholds] [--data FOLDER]
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import Any

import nightfold
from benchmarks.measuring import four_characters, print_table
from benchmarks.recall.datasets import History, Question, read
from nightfold.query.weights import Weights

WITHOUT: dict[str, dict[str, Any]] = {
    "the neighbouring turns": {"spread": 0, "answers": 0},
    "the conversation's best match": {"conversation": 0},
    "the query in the speaker's own words": {"reword": False},
    "the named speaker": {"speaker": 0},
    "dates": {"date": 0, "day": 0},
    "the second hop": {"second_hop": 0},
    "related words": {"related": 0},
    "word forms and compounds": {"variants": 0},
    "role": {"role": 0},
    "a turn's place in its dialogue": {"follow_up": 0},
    "answer type": {"answer_type": 0},
    "substance": {"substance": 0},
    "variety in lists": {"variety": 0},
    "attributes and former states": {"attribute": 0, "former": 0},
    "decay and heat": {"decay": 0, "heat": 0},
}
THRESHOLDS = (0.2, 0.3, 0.4, 0.5)
# Model-written general questions in English, German and Chinese. A history may touch on a few by chance.
OFF_TOPIC = Path(__file__).with_name("off_topic.txt").read_text(encoding="utf-8").splitlines()
OFF_TOPIC_USERS = 5
INGEST_SECONDS = 4 * 3600

Answers = list[tuple[Question, list[nightfold.Hit]]]


def ask(memory: nightfold.Client, histories: list[History], k: int, *, rerank: bool = False) -> Answers:
    return [
        (asked, memory.search(asked.text, user_id=user, limit=k, now=asked.asked_at, rerank=rerank, track=False))
        for user, _, questions in histories
        for asked in questions
    ]


def recall(answers: Answers, k: int, min_score: float = 0) -> str:
    """A hit that cites several turns takes a place for each."""
    shares = []
    for question, hits in answers:
        cited = dict.fromkeys(turn for hit in hits if hit.score >= min_score for turn in hit.event_ids)
        shares.append(len(question.evidence.intersection(list(cited)[:k])) / len(question.evidence))
    return f"{mean(shares):.3f}"


def recall_in_block(memory: nightfold.Client, histories: list[History], tokens: int) -> str:
    shares = []
    for user, _, questions in histories:
        for asked in questions:
            options = {"user_id": user, "now": asked.asked_at, "count_tokens": four_characters, "track": False}
            lines = memory.context(asked.text, max_tokens=tokens, **options).memories
            cited = {turn for line in lines for turn in line.event_ids}
            shares.append(len(asked.evidence & cited) / len(asked.evidence))
    return f"{mean(shares):.3f}"


def ablate(memory: nightfold.Client, histories: list[History], k: int) -> None:
    rows = []
    for name, changes in WITHOUT.items():
        memory.service.backends.searcher.finder.weights = replace(Weights(), **changes)
        rows.append([name, recall(ask(memory, histories, k), k)])
    memory.service.backends.searcher.finder.weights = Weights()
    print_table(["without", f"recall@{k}"], rows)


def thresholds(memory: nightfold.Client, histories: list[History], answers: Answers, k: int) -> None:
    users = [history.user for history in histories[:: max(len(histories) // OFF_TOPIC_USERS, 1)]]
    best = [memory.search(text, user_id=user, limit=1, track=False)[0].score for user in users for text in OFF_TOPIC]
    rows = [[least, f"{mean(score < least for score in best):.0%}", recall(answers, k, least)] for least in THRESHOLDS]
    print_table(["min_score", "off-topic queries with no hit", f"recall@{k}"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, help="LoCoMo, LongMemEval or MemDaily files")
    parser.add_argument("--k", type=int, default=10)
    parser.add_argument("--rerank", action="store_true", help="also with the cross-encoder")
    parser.add_argument("--context", type=int, metavar="TOKENS", help="also what a block of this size cites")
    parser.add_argument("--ablate", action="store_true", help="also without each signal")
    parser.add_argument("--thresholds", action="store_true", help="also what each min_score keeps out, and costs")
    parser.add_argument("--data", type=Path, help="keep the memories here, so that the next run need not encode them")
    options = parser.parse_args()
    histories, k = [history for path in options.files for history in read(path)], options.k
    events = [event for history in histories for event in history.events]
    # With NIGHTFOLD_KAFKA_SERVERS and NIGHTFOLD_WEAVIATE_URL set, it runs on those.
    with (
        tempfile.TemporaryDirectory() as scratch,
        nightfold.connect(data=options.data or scratch, inline_worker=True) as memory,
    ):
        memory.wait(memory.publish(events), timeout=INGEST_SECONDS)
        memory.consolidate()
        answers = ask(memory, histories, k)
        print(f"{len(events):,} turns, {len(answers):,} questions: recall@{k} {recall(answers, k)}\n", flush=True)
        if options.rerank:
            print(f"With rerank: {recall(ask(memory, histories, k, rerank=True), k)}\n", flush=True)
        if options.context:
            print(f"In {options.context} tokens: {recall_in_block(memory, histories, options.context)}\n", flush=True)
        if options.ablate:
            ablate(memory, histories, k)
        if options.thresholds:
            thresholds(memory, histories, answers, k)


if __name__ == "__main__":
    main()
