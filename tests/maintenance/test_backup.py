import gzip
import os
import shutil

import pytest

from nightfold.engine.maintenance.backup import backup
from nightfold.engine.maintenance.restore import restore
from nightfold.schemas.base import Scope
from nightfold.schemas.errors import (
    IncompatibleError,
    InvalidInputError,
    NotFoundError,
    SetupError,
    UnavailableError,
)
from tests.maintenance.scenes import PICTURE, CutOffError, Place, cut_off_after, fact_about, texts

EMMA = Scope("default", "emma")


def test_a_store_moves_there_and_back_with_everything(original, target, empty, tmp_path):
    progress = []
    summary = target.run(restore, original.file, progress=lambda *step: progress.append(step))
    assert (summary.users, summary.memories, summary.attachments) == (2, len(original.contents["rows"]), 1)
    assert progress == sorted(progress)
    assert progress[-1] == (original.file.stat().st_size,) * 2
    assert {"api_key", "erasure", "tombstone", "run", "run_part"} <= original.contents["ledger"].keys()

    written = target.run(backup, tmp_path / "second")
    assert (written.users, written.memories, written.attachments, written.pending) == (2, summary.memories, 1, 0)
    empty.run(restore, tmp_path / "second")
    assert target.contents() == empty.contents() == original.contents

    with target.connect() as memory:
        assert "peanuts" in memory.search("food allergy", user_id="emma")[0].text
        assert memory.service.keys.verify(original.secret)
        # The new log starts at offset 0, far below the saved watermark.
        outcomes = memory.wait(memory.publish([{"user_id": "emma", "content": "I moved to Oslo."}]))
        assert [outcome.status for outcome in outcomes] == ["stored"]
        assert fact_about(memory, "Lisbon").status == "superseded"


def test_restoring_over_the_same_store_changes_nothing(original, copy):
    summary = copy.run(restore, original.file)
    assert (summary.memories, summary.kept, summary.forgotten) == (0, len(original.contents["rows"]), 0)
    assert copy.contents() == original.contents


def test_what_the_target_erased_forgot_or_revoked_stays_so(original, target):
    target.run(restore, original.file)
    with target.connect() as memory:
        memory.erase(user_id="liam")
        memory.remember("Liam is back.", user_id="liam")
        memory.forget(fact_about(memory, "peanuts").id, user_id="emma")
        memory.update(fact_about(memory, "locker").id, user_id="emma", text="Emma's locker is number 99.")
        memory.service.keys.revoke(original.secret)
    before = target.contents()
    summary = target.run(restore, original.file)
    assert (summary.erased_users, summary.memories) == (1, 0)
    assert summary.forgotten
    assert target.contents() == before


def test_a_store_that_lost_its_rows_gets_back_all_but_the_forgotten_words(original, target):
    target.run(restore, original.file)
    with target.connect() as memory:
        memory.forget(fact_about(memory, "peanuts").id, user_id="emma")
        memory.service.backends.store.drop(EMMA)
    target.run(restore, original.file)
    contents = target.contents()
    assert "peanut" not in repr(contents)
    [turn] = [row for row in contents["rows"].values() if "[forgotten]" in row.text]
    assert "cello" in turn.text
    assert contents["features"][turn.id][-1000:] != original.contents["features"][turn.id][-1000:]


def test_a_purged_fact_does_not_return_once_its_turn_is_forgotten(original, copy):
    with copy.connect() as memory:
        memory.service.backends.store.delete(EMMA, [fact_about(memory, "Berlin").id])
        [turn] = [turn for turn in memory.turns(user_id="emma", session_id="s1") if "Berlin" in turn.text]
        memory.forget(turn.id, user_id="emma")
    copy.run(restore, original.file)
    assert not [row for row in copy.contents()["rows"].values() if "Berlin" in row.text]


def test_an_erased_users_blobs_do_not_return(original, copy):
    with copy.connect() as memory:
        memory.erase(user_id="emma")
    copy.run(restore, original.file)
    assert list(original.contents["blobs"].values()) == [PICTURE]
    assert copy.contents()["blobs"] == {}


def test_a_later_backup_brings_a_trial_restore_up_to_date(original, copy, target, tmp_path):
    target.run(restore, original.file)
    with copy.connect() as memory:
        memory.wait(memory.publish([{"user_id": "emma", "content": "I moved to Oslo."}]))
        memory.forget(fact_about(memory, "peanuts").id, user_id="emma")
        memory.erase(user_id="liam")
        memory.remember("Liam is back.", user_id="liam")
        memory.service.keys.revoke(original.secret)
    copy.run(backup, tmp_path / "later")
    target.run(restore, tmp_path / "later")
    ours, theirs = ({key: (row.text, row.status) for key, row in p.contents()["rows"].items()} for p in (target, copy))
    assert ours == theirs
    with target.engine() as engine:
        assert engine.keys.verify(original.secret) is None


def test_writes_and_removals_during_a_backup_are_not_half_in_it(copy, empty, tmp_path):
    with copy.connect() as memory:

        def meanwhile(done, total):
            if done == total:
                memory.erase(user_id="liam")
                memory.forget(fact_about(memory, "peanuts").id, user_id="emma")

        copy.run(backup, tmp_path / "file", progress=meanwhile)
    empty.run(restore, tmp_path / "file")
    restored = repr(empty.contents())
    assert "cello" in restored
    assert not any(word in restored for word in ("peanut", "Siemens"))


def test_a_user_who_is_written_to_while_being_read_is_read_again(copy, empty, tmp_path, monkeypatch):
    with copy.connect() as memory, copy.engine() as engine:
        state, moved = engine.backends.tables.state, []

        def after_a_move(scope):
            if scope == EMMA and not moved:
                moved.append(memory.wait(memory.publish([{"user_id": "emma", "content": "I moved to Oslo."}])))
            return state(scope)

        monkeypatch.setattr(engine.backends.tables, "state", after_a_move)
        backup(engine, tmp_path / "file")
    empty.run(restore, tmp_path / "file")
    assert empty.contents()["rows"] == copy.contents()["rows"]
    assert "Oslo" in repr(empty.contents())


def test_an_older_copy_of_the_folder_skips_no_new_event(original, copy, tmp_path):
    """Its log has the backup's generation, and will use the backup's last positions again."""
    older = Place(shutil.copytree(copy.folder, tmp_path / "older"))
    with copy.connect() as memory:
        memory.wait(memory.publish([{"user_id": "emma", "event_id": "e0", "content": "A duplicate."}] * 3))
    copy.run(backup, tmp_path / "later")
    older.run(restore, tmp_path / "later")
    with older.connect() as memory:
        outcomes = memory.wait(memory.publish([{"user_id": "emma", "content": "I keep bees."}]))
        assert [outcome.status for outcome in outcomes] == ["stored"]
        assert "I keep bees." in texts(memory, "emma", kinds=["episode"])


def test_a_lost_store_gets_its_watermarks_back_beside_its_own_log(original, copy):
    with copy.engine() as engine:
        watermark = engine.backends.tables.state(EMMA).watermark
    (copy.folder / "store.db").unlink()
    copy.run(restore, original.file)
    assert copy.contents() == original.contents
    with copy.engine() as engine:
        assert engine.backends.tables.state(EMMA).watermark == watermark


def test_a_restore_that_was_cut_off_holds_workers_and_is_finished_by_the_next(original, target):
    with pytest.raises(CutOffError):
        target.run(restore, original.file, progress=cut_off_after(0.7))
    with target.engine() as engine, pytest.raises(UnavailableError, match="run it again"):
        engine.backends.editions.for_writing()
    target.run(restore, original.file)
    assert target.contents() == original.contents
    with target.connect() as memory:
        assert memory.remember("Emma keeps bees.", user_id="emma")


def edited(change):
    return lambda content: gzip.compress(change(gzip.decompress(content)))


@pytest.mark.parametrize(
    ("damage", "error", "message"),
    [
        (lambda content: content[: len(content) // 2], InvalidInputError, "cut short"),
        (lambda content: content[:-4], InvalidInputError, "cut short"),
        (lambda content: b"", InvalidInputError, "no Nightfold backup"),
        (lambda content: b"user,text\n", InvalidInputError, "no Nightfold backup"),
        (lambda content: gzip.compress(b"[1]\n"), InvalidInputError, "no Nightfold backup"),
        (edited(lambda text: text[: text.rindex(b'{"sha256"')]), InvalidInputError, "end is missing"),
        (edited(lambda text: text.replace(b"Berlin", b"Bergen")), InvalidInputError, "checksum"),
        (edited(lambda text: text.replace(b'"stated_at"', b'"other"')), InvalidInputError, "not valid"),
        (edited(lambda text: text + text), InvalidInputError, "unknown line"),
        (edited(lambda text: text.replace(b'"format":1', b'"format":2', 1)), IncompatibleError, "Upgrade"),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_written(original, empty, tmp_path, damage, error, message):
    (tmp_path / "bad").write_bytes(damage(original.file.read_bytes()))
    with pytest.raises(error, match=message):
        empty.run(restore, tmp_path / "bad")
    with empty.engine() as engine:
        assert engine.backends.base_store.ledger.table_names() == []


def test_another_model_is_refused_before_anything_is_written(original, empty, copy):
    with pytest.raises(IncompatibleError, match=r"all-MiniLM-L6-v2.*reindex"):
        empty.run(restore, original.file, embedding_model="intfloat/e5-small-v2")
    with empty.engine() as engine:
        assert engine.backends.base_store.ledger.table_names() == []
        engine.backends.tables.header.put(
            engine.backends.editions.wanted.model_copy(update={"embedding_model": "another"})
        )
    with pytest.raises(IncompatibleError, match="another"):
        empty.run(restore, original.file)
    assert empty.contents()["rows"] == {}


def test_a_backup_of_an_older_analyzer_gets_new_terms(copy, empty, tmp_path):
    with copy.engine() as engine:
        for record in list(engine.backends.store.scan(EMMA, vectors=True)):
            record.terms = ["outdated"]
            engine.backends.store.put(EMMA, [record], 1)
        engine.backends.tables.header.put(engine.backends.editions.wanted.model_copy(update={"analyzer": 0}))
    copy.run(backup, tmp_path / "file")
    empty.run(restore, tmp_path / "file")
    features = b"".join(empty.contents()["features"].values())
    assert b"outdated" not in features
    assert b"cello" in features


def test_a_backup_is_private_and_appears_whole_or_not_at_all(original, copy, empty, tmp_path):
    folder = tmp_path / "backups"
    with pytest.raises(SetupError, match="Cannot write"):
        copy.run(backup, folder / "file")
    folder.mkdir()
    with pytest.raises(NotFoundError, match="nothing to back up"):
        empty.run(backup, folder / "file")
    with pytest.raises(CutOffError):
        copy.run(backup, folder / "file", progress=cut_off_after(0.5))
    assert list(folder.iterdir()) == []
    copy.run(backup, folder / "file")
    assert os.name != "posix" or (folder / "file").stat().st_mode & 0o077 == 0
    for taken in (folder, folder / "file"):
        with pytest.raises(InvalidInputError, match="Name a"):
            copy.run(backup, taken)
    with copy.engine(embedding_model="any/other") as engine:
        assert backup(engine, folder / "file", overwrite=True).memories == len(original.contents["rows"])


@pytest.mark.servers
def test_on_kafka_it_refuses_while_a_worker_is_in_the_group(original, kafka_settings, weaviate_settings, tmp_path):
    cluster = Place(tmp_path / "cluster", **kafka_settings, **weaviate_settings)
    with cluster.connect(inline_worker=True) as memory:
        memory.remember("Mia keeps bees.", user_id="mia")
        with pytest.raises(SetupError, match="Stop every worker"):
            cluster.run(restore, original.file)
        assert texts(memory, "emma") == []
    cluster.run(restore, original.file)
    with cluster.connect(inline_worker=True) as memory:
        memory.wait(memory.publish([{"user_id": "emma", "content": "I moved to Oslo."}]))
        assert fact_about(memory, "Lisbon").status == "superseded"
        assert texts(memory, "mia") == ["Mia keeps bees."]


@pytest.mark.servers
def test_a_replay_fills_the_gap_after_a_lost_weaviate(kafka_settings, weaviate_settings, weaviate, tmp_path):
    lost = Place(tmp_path / "cluster", **kafka_settings, **weaviate_settings)
    with lost.connect(inline_worker=True) as memory:
        memory.wait(memory.publish([{"user_id": user, "content": "I live in Berlin."} for user in ("emma", "liam")]))
        lost.run(backup, tmp_path / "file")
        memory.erase(user_id="liam")
        receipt = memory.publish([{"user_id": "emma", "content": "I moved to Oslo."}])
        memory.wait(receipt)
    # A new group reads from the start, as the old one does once its offsets are reset.
    from_the_start = kafka_settings | {"kafka_group": f"{kafka_settings['kafka_group']}-again"}
    new = Place(tmp_path / "cluster", **from_the_start, **weaviate.fresh_settings())
    new.run(restore, tmp_path / "file")
    with new.connect(inline_worker=True) as memory:
        memory.wait(receipt)
        memory.wait(memory.publish([{"user_id": "liam", "content": "Hello again!"}]))
        assert texts(memory, "liam") == ["Hello again!"]
        assert texts(memory, "emma", kinds=["episode"]) == ["I live in Berlin.", "I moved to Oslo."]
        assert fact_about(memory, "Berlin").status == "superseded"
