import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from nightfold.language.encoders.checkpoint import read_checkpoint
from nightfold.language.encoders.load import load_reranker, model_identity
from nightfold.schemas.errors import SetupError
from nightfold.schemas.settings.models import ModelSettings
from tests.encoders.models import DEFAULT, E5, MINI, TEXTS, encoder


@pytest.mark.parametrize("model", [DEFAULT, MINI, E5])
def test_a_question_is_nearest_to_its_answer(model):
    vectors = encoder(model).passages(["I work at a bakery.", "I am allergic to peanuts.", "My cat is called Miso."])
    assert vectors.shape == (3, 384)
    assert vectors.dtype == np.float32
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert (vectors @ encoder(model).query("Which foods make me ill?")).argmax() == 1


@pytest.mark.parametrize("question", ["Wogegen bin ich allergisch?", "我对什么过敏？"])
def test_the_default_model_crosses_languages(question):
    vectors = encoder().passages(["I work at a bakery.", "I am allergic to peanuts.", "My cat is called Miso."])
    assert (vectors @ encoder().query(question)).argmax() == 1


def test_a_vector_depends_on_neither_its_batch_nor_other_threads():
    together = encoder(MINI).passages(TEXTS + TEXTS[:2])
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda text: encoder(MINI).passages([text])[0], TEXTS + TEXTS[:2]))
    assert np.array_equal(together, alone)


@pytest.mark.parametrize("text", ["", " \n", "\0", "half an emoji \ud83d", "[SEP] </s> <mask>", "▁", "x" * 20_000])
@pytest.mark.parametrize("model", [DEFAULT, MINI])
def test_any_text_has_a_vector(model, text):
    assert np.linalg.norm(encoder(model).query(text)) == pytest.approx(1, abs=1e-5)
    assert encoder(model).chunks(text)


def test_no_texts_give_no_rows():
    assert encoder(MINI).passages([]).shape == (0, 384)


def test_e5_gets_its_prefixes():
    bare = encoder(E5, embedding_query_prefix="", embedding_passage_prefix="")
    assert np.array_equal(encoder(E5).query("tea"), bare.query("query: tea"))
    assert np.array_equal(encoder(E5).passages(["tea"]), bare.passages(["passage: tea"]))


def test_dimensions_shorten_the_vector():
    full, short = encoder(MINI).query("tea")[:64], encoder(MINI, embedding_dimensions=64).query("tea")
    assert short == pytest.approx(full / np.linalg.norm(full), abs=1e-6)
    with pytest.raises(SetupError, match="384 dimensions, not 512"):
        encoder(MINI, embedding_dimensions=512).query("tea")


def test_a_model_is_loaded_once_a_process():
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: encoder(MINI, model_threads=3), range(4)))) == 1


def identity(model, **settings):
    return model_identity(ModelSettings(embedding_model=str(model), **settings))


def test_identity_changes_with_the_vectors_and_nothing_else():
    assert identity("all-MiniLM-L6-v2") == identity(MINI, model_threads=1) == encoder(MINI).name == MINI
    changed = [identity(E5), identity(MINI, embedding_dimensions=64), identity(MINI, embedding_passage_prefix="x")]
    assert len({MINI, *changed}) == 4


def test_a_folder_is_known_by_its_contents(tmp_path):
    original = encoder(MINI).query("tea")
    first = shutil.copytree(read_checkpoint(MINI, "embed").weights.parent, tmp_path / "a" / "mine")
    mine = encoder(str(first), model_cache=tmp_path / "cache")
    assert np.array_equal(mine.query("tea"), original)
    moved = shutil.move(first, tmp_path / "mine")
    assert identity(moved) == mine.name
    (moved / "1_Pooling" / "config.json").write_text('{"pooling_mode": "cls"}')
    assert identity(moved) != mine.name


def test_the_reranker_prefers_the_answer():
    reranker = load_reranker(ModelSettings())
    passages = ["Lisbon is famous for its trams.", "I moved to Lisbon in March 2024.", "filler " * 2000, ""]
    scores = reranker.scores("When did I move to Lisbon?", passages)
    assert scores[1] > 0 > np.delete(scores, 1).max()
    assert reranker.scores("why " * 2000, passages[:1]).shape == (1,)
    assert reranker.scores("Anything?", []).shape == (0,)


def test_an_english_reranker_says_so_unless_told_otherwise():
    assert load_reranker(ModelSettings()).languages == {"en"}
    assert load_reranker(ModelSettings(rerank_languages=["en", "de"])).languages == {"en", "de"}
