"""Lists the mistakes in example files, and counts what they hold."""

import sys
from collections import Counter
from pathlib import Path

from training.markup import TYPES, Example, MarkupError, Pair, read_pairs, read_turns


def main(paths: list[Path]) -> int:
    counts = Counter[str]()
    for path in paths:
        for item in read_pairs(path) if "pairs" in str(path.parent) else read_turns(path):
            match item:
                case MarkupError():
                    print(item)
                    counts["mistakes"] += 1
                case Example():
                    counts["turns"] += 1
                    counts["turns with a fact"] += any(span.tags.intersection(TYPES) for span in item.spans)
                case Pair():
                    counts.update(["pairs", item.mark])
    print(dict(counts))
    return 1 if counts["mistakes"] else 0


if __name__ == "__main__":
    sys.exit(main([Path(name) for name in sys.argv[1:]]))
