"""Writes the sample of the current format: `python -m tests.maintenance.freeze`. Run it once for each new format."""

import sys
import tarfile
import tempfile
from pathlib import Path

from nightfold.engine.maintenance import archive
from nightfold.engine.maintenance.backup import backup
from nightfold.schemas.events import Event
from nightfold.storage.header import FORMAT
from tests.maintenance.scenes import Place, fill

FORMATS = Path(__file__).with_name("formats")


def freeze(sample):
    with tempfile.TemporaryDirectory() as scratch:
        place = Place(Path(scratch))
        fill(place)
        sample.mkdir(parents=True)
        with place.engine() as engine:
            backup(engine, sample / "backup.jsonl.gz")
            engine.worker.enabled = False  # So that it stays in the log.
            engine.events.publish([Event(user_id="emma", content="I keep bees.")])
        with tarfile.open(sample / "folder.tar.gz", "w:gz") as folder:
            for name in ("store.db", "log.db", "blobs"):
                folder.add(place.folder / name, name)


if __name__ == "__main__":
    if (sample := FORMATS / str(max(FORMAT, archive.FORMAT))).exists():
        sys.exit(f"{sample} exists, and a released sample is never made again. Raise the format's number first.")
    freeze(sample)
