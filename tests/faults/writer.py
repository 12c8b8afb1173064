"""An agent's process on a shared folder: publishes a file of events, and prints the ids that were acknowledged."""

import json
import sys
import threading
from pathlib import Path

import nightfold

if __name__ == "__main__":
    with nightfold.connect() as memory:
        for event in json.loads(Path(sys.argv[1]).read_text()):
            receipt = memory.publish(event)
            print(*receipt.event_ids)
            if len(event["content"]) % 3 == 0:
                memory.wait(receipt)
        threading.Event().wait()
