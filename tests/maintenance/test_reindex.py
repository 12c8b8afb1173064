import numpy as np
import pytest

from nightfold.engine.maintenance import reindex as reindexing
from nightfold.engine.maintenance.reindex import reindex
from nightfold.engine.maintenance.restore import restore
from nightfold.language.media.models import MediaModels
from nightfold.schemas.base import Scope
from nightfold.schemas.errors import IncompatibleError, SetupError, UnavailableError
from nightfold.schemas.events import Attachment
from nightfold.storage.features import Features
from nightfold.storage.sqlite.store import SqliteStore
from tests.maintenance.scenes import MODEL, PICTURE, CutOffError, cut_off_after, fact_about, texts

# As wide as the first, so that only the header can tell them apart.
OTHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
EMMA = Scope("default", "emma")


@pytest.fixture(autouse=True)
def _no_grace(monkeypatch):
    monkeypatch.setattr(reindexing, "_GRACE_SECONDS", 0)


@pytest.fixture
def filled(original, target):
    target.run(restore, original.file)
    return target


def editions_with_rows(place):
    with place.engine() as engine:
        return [number for number in (1, 2, 3) if any(engine.backends.base_store.edition(number).scan(EMMA))]


def test_it_moves_to_another_model_while_the_old_one_is_searched(original, filled):
    with pytest.raises(IncompatibleError, match="nightfold reindex"):
        filled.connect(embedding_model=OTHER)
    answers = []
    with filled.connect() as old:

        def search(done, total):
            answers.append((old.search("food allergy", user_id="emma", track=False)[0].text, done, total))

        summary = filled.run(reindex, progress=search, embedding_model=OTHER, batch_size=3)
    count = len(original.contents["rows"])
    assert (summary.changed, summary.memories, summary.resumed) == (True, count, 0)
    assert all("peanuts" in text for text, _, _ in answers)
    assert answers[-1][1:] == (count, count)
    assert filled.contents()["rows"] == original.contents["rows"]
    assert editions_with_rows(filled) == [2]
    with pytest.raises(IncompatibleError):
        filled.connect()
    with filled.connect(embedding_model=OTHER) as memory:
        fact = fact_about(memory, "peanuts")
        stored = Features.load(filled.contents()["features"][fact.id]).vectors["text"][0]
        assert stored @ memory.service.backends.encoder().passages([fact.text])[0] > 0.98
        assert "peanuts" in memory.search("花生过敏", user_id="emma")[0].text
        assert memory.working(user_id="emma", session_id="s1").get("destination") == "Porto"
        memory.erase(user_id="emma")
    assert editions_with_rows(filled) == []


def test_it_resumes_and_what_was_published_meanwhile_is_stored_after(original, filled):
    with pytest.raises(CutOffError):
        filled.run(reindex, progress=cut_off_after(0.4), embedding_model=OTHER, batch_size=2)
    with filled.connect() as memory:
        receipt = memory.publish([{"user_id": "emma", "content": "I keep bees."}])
        with pytest.raises(TimeoutError, match="reindex"):
            memory.wait(receipt, timeout=1)
    with pytest.raises(SetupError, match="A reindex holds"):
        filled.run(restore, original.file)
    summary = filled.run(reindex, embedding_model=OTHER)
    assert 0.4 * summary.memories < summary.resumed < summary.memories
    with filled.connect(embedding_model=OTHER) as memory:
        memory.wait(receipt)
        assert "I keep bees." in texts(memory, "emma", kinds=["episode"])


def test_set_to_the_stores_own_model_it_abandons_what_was_begun(original, copy):
    assert not copy.run(reindex).changed
    with pytest.raises(CutOffError):
        copy.run(reindex, progress=cut_off_after(0.9), embedding_model=OTHER)
    assert editions_with_rows(copy) == [1, 2]
    assert not copy.run(reindex).changed
    assert (editions_with_rows(copy), copy.contents()) == ([1], original.contents)
    with copy.engine() as engine:
        assert engine.backends.editions.for_writing()


def test_a_change_of_mind_mixes_no_vectors(copy):
    with pytest.raises(CutOffError):
        copy.run(reindex, progress=cut_off_after(0.4), embedding_model=OTHER, batch_size=2)
    summary = copy.run(reindex, embedding_model=MODEL, embedding_passage_prefix="passage: ")
    assert (summary.changed, summary.resumed) == (True, 0)


def test_cut_off_after_the_switch_it_still_removes_the_old_edition(copy, monkeypatch):
    def cut_off(store):
        raise CutOffError

    with monkeypatch.context() as patch, pytest.raises(CutOffError):
        copy.run(reindex, progress=lambda *_: patch.setattr(SqliteStore, "discard", cut_off), embedding_model=OTHER)
    with copy.engine(embedding_model=OTHER) as engine, pytest.raises(UnavailableError):
        engine.backends.editions.for_writing()
    copy.run(reindex, embedding_model=OTHER)
    assert editions_with_rows(copy) == [2]


def test_a_model_that_cannot_be_had_holds_nobody_up(copy, tmp_path):
    (tmp_path / "no-model").mkdir()
    with pytest.raises(SetupError):
        copy.run(reindex, embedding_model=str(tmp_path / "no-model"))
    with copy.engine() as engine:
        assert engine.backends.editions.for_writing()


def test_an_empty_store_needs_none(empty):
    assert not empty.run(reindex).changed


def test_a_new_analyzer_renews_the_terms_and_encodes_nothing(original, copy):
    with copy.engine() as engine:
        for record in list(engine.backends.store.scan(EMMA, vectors=True)):
            record.terms = ["outdated"]
            engine.backends.store.put(EMMA, [record], 1)
        engine.backends.tables.header.put(engine.backends.editions.wanted.model_copy(update={"analyzer": 0}))
    with copy.engine() as engine:
        engine.backends.encoder = None
        assert reindex(engine).changed
    assert copy.contents() == original.contents


def test_pictures_keep_their_vectors_unless_their_model_changes(copy, monkeypatch):
    """What is checked is which pictures are read again, so a stand-in serves as the picture model."""
    old_vector, new_vector = np.array([[0.6, 0.8]], np.float32), np.array([0, 0, 1], np.float32)
    monkeypatch.setattr(MediaModels, "image_vector", lambda media_models, data: {PICTURE: new_vector}[data])
    with copy.engine() as engine:
        record = next(record for record in engine.backends.store.scan(EMMA, vectors=True) if record.vectors)
        digests = [engine.backends.blobs.put(EMMA, PICTURE), "0" * 64]
        record.memory.attachments = [Attachment(digest=digest, media_type="image/gif") for digest in digests]
        record.vectors = {**record.vectors, "image": old_vector}
        engine.backends.store.put(EMMA, [record], 1)
        engine.backends.editions.claim("an/old-one")

    def stored():
        return Features.load(copy.contents()["features"][record.memory.id]).vectors["image"]

    copy.run(reindex, embedding_model=OTHER, image_model="an/old-one")
    np.testing.assert_array_equal(stored(), old_vector)
    copy.run(reindex, embedding_model=OTHER, image_model="a/new-one")
    np.testing.assert_array_equal(stored(), [new_vector])
    with copy.engine() as engine:
        assert engine.backends.tables.header.get("header").image_model == "a/new-one"
