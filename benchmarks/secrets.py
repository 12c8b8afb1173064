"""Redaction, measured both ways: `python -m benchmarks.secrets [cases.txt ...] [--misses]`.

A case file is UTF-8 text with one case on a line. Empty lines, and those that begin with `# `, are skipped.

    [en]                                    the language of the cases below it
    my pin is ⟦4471⟧                        a secret: each stands between ⟦ and ⟧
    connect the LED to pin 101              a look-alike: it has no such marks
    What is your password? >>> ⟦hunter2!⟧   the turn before, then ` >>> `, then the turn that is scored

`⏎` stands for a line break. `¦` is dropped: put it in a made-up key, so that scanners do not take it for a real one.

A case of a secret counts as cut if none of the marked letters and digits is left. A look-alike counts as cut if the
text changes at all.
"""

import argparse
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measuring import print_table
from nightfold.language.redaction import REDACTED, redact, redact_answer

CASES = Path(__file__).with_suffix(".txt")


@dataclass(frozen=True)
class Case:
    language: str
    question: str
    marked: str

    @property
    def text(self) -> str:
        return re.sub("[⟦⟧]", "", self.marked)

    @property
    def is_secret(self) -> bool:
        return "⟦" in self.marked

    def redacted(self) -> str:
        return redact_answer(self.question, redact(self.text))

    def is_cut(self) -> bool:
        if not self.is_secret:
            return self.redacted() != self.text
        # What is left must be found, in order, in the text around the secrets.
        around = iter(re.sub("⟦[^⟧]*⟧", "", self.marked))
        return all(character in around for character in self.redacted().replace(REDACTED, "") if character.isalnum())


def read_cases(path: Path) -> Iterator[Case]:
    language = "?"
    for line in path.read_text(encoding="utf-8").split("\n"):
        if heading := re.fullmatch(r"\[([a-z]{2})\]", line):
            language = heading[1]
        elif line.strip() and not line.startswith("# "):
            question, _, marked = line.replace("⏎", "\n").replace("¦", "").rpartition(" >>> ")
            yield Case(language, question, marked)


def share_cut(cases: Sequence[Case]) -> float:
    return sum(case.is_cut() for case in cases) / max(len(cases), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, default=[CASES])
    parser.add_argument("--misses", action="store_true", help="print each case that went wrong")
    arguments = parser.parse_args()
    cases = [case for path in arguments.files for case in read_cases(path)]
    if arguments.misses:
        for case in cases:
            if case.is_cut() != case.is_secret:
                print(f"{case.language} {case.question} {case.marked!r} -> {case.redacted()!r}")
    table = []
    for language in [*dict.fromkeys(case.language for case in cases), "all"]:
        secrets = [case for case in cases if language in (case.language, "all") and case.is_secret]
        others = [case for case in cases if language in (case.language, "all") and not case.is_secret]
        table.append([language, len(secrets), share_cut(secrets), len(others), share_cut(others)])
    print_table(["language", "secrets", "cut", "look-alikes", "cut"], table)


if __name__ == "__main__":
    main()
