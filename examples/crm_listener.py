"""Keeps a CRM's copy of each customer's facts up to date from the change feed.

    python examples/crm_listener.py crm.json          # runs until it is interrupted
    python examples/crm_listener.py crm.json --once   # catches up, and ends

It connects to whatever the NIGHTFOLD_ settings name. The CRM here is a JSON file.
"""

import json
import sys
from pathlib import Path

import nightfold


def apply(memory, customers, change):
    """A change may come twice, so it is taken only as a reason to look at the memory as it is now."""
    if change.memory_id is None:  # The whole user was erased, and is named by a hash alone.
        customers.pop(change.scope, None)
    elif change.kind == "fact" and change.user_id:
        try:
            fact = memory.get(change.memory_id, user_id=change.user_id)
        except nightfold.NotFoundError:
            fact = None
        if fact and fact.status in ("active", "archived"):
            customers.setdefault(change.scope, {"user_id": change.user_id, "facts": {}})["facts"][fact.id] = fact.text
        elif change.scope in customers:
            customers[change.scope]["facts"].pop(change.memory_id, None)


def main(file, once):
    crm = json.loads(file.read_text(encoding="utf-8")) if file.exists() else {"cursor": None, "customers": {}}
    with nightfold.connect() as memory:
        while True:
            page = memory.changes(crm["cursor"], wait=0 if once else 30)
            for change in page.items:
                apply(memory, crm["customers"], change)
            # The cursor is saved with the work that it stands for, so a crash repeats changes and skips none.
            crm["cursor"] = page.cursor
            file.with_suffix(".draft").write_text(json.dumps(crm, indent=2), encoding="utf-8")
            file.with_suffix(".draft").replace(file)
            if once and not page.items:
                return


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--once" in sys.argv)
