"""The sentence-transformers extra, and the architectures and poolings that the tested checkpoints do not cover."""

import numpy as np
import pytest

from nightfold.language.encoders.load import load_reranker
from nightfold.schemas.errors import SetupError
from nightfold.schemas.settings.models import ModelSettings
from tests.encoders.models import DEFAULT, E5, MINI, TEXTS, encoder, needs_extras

pytestmark = needs_extras("sentence_transformers")
LIBRARY = {"model_runtime": "sentence-transformers"}


def save_small_model(folder, architecture, tokenizer_of=MINI, *, head=False):
    """Random weights, which is enough to compare two implementations."""
    import torch
    import transformers

    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer_of, model_max_length=64)
    sizes = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "initializer_range": 0.08}
    config = transformers.AutoConfig.for_model(
        architecture, vocab_size=len(tokenizer), pad_token_id=tokenizer.pad_token_id, num_labels=1, **sizes
    )
    kind = transformers.AutoModelForSequenceClassification if head else transformers.AutoModel
    kind.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def test_the_library_and_the_built_in_runtime_can_share_a_store():
    built_in, library = encoder(E5), encoder(E5, **LIBRARY)
    assert library is not built_in
    assert library.name == built_in.name
    assert (library.passages(TEXTS * 4) * built_in.passages(TEXTS * 4)).sum(axis=1).min() > 0.98
    assert library.query("tea") @ built_in.query("tea") > 0.99
    assert library.chunks(TEXTS[-1]) == built_in.chunks(TEXTS[-1])


def test_the_library_reranks():
    scores = [load_reranker(ModelSettings(**runtime)).scores("my allergy", TEXTS[:4]) for runtime in ({}, LIBRARY)]
    assert scores[1] == pytest.approx(scores[0], abs=0.5)


def test_another_architecture_goes_to_the_library_by_itself(tmp_path):
    model = save_small_model(tmp_path / "model", "mpnet")
    assert encoder(model, model_cache=tmp_path).passages(TEXTS).shape == (len(TEXTS), 64)
    with pytest.raises(SetupError, match="mpnet"):
        encoder(model, model_cache=tmp_path, model_runtime="onnx")


def test_a_device_that_is_not_there():
    with pytest.raises(SetupError, match="NIGHTFOLD_MODEL_DEVICE"):
        encoder(MINI, model_device="cuda:99")


@pytest.mark.parametrize(
    ("architecture", "tokenizer", "pooling"),
    [("bert", MINI, "cls"), ("distilbert", MINI, "max"), ("xlm-roberta", DEFAULT, "mean")],
)
def test_pooling_length_and_prompts_are_honoured(tmp_path, architecture, tokenizer, pooling):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling, Transformer

    body = Transformer(save_small_model(tmp_path / "body", architecture, tokenizer), max_seq_length=24)
    reference = SentenceTransformer(
        modules=[body, Pooling(64, pooling)], prompts={"query": "ask: ", "document": "tell: "}
    )
    reference.save(str(tmp_path / "model"), create_model_card=False)
    ours = encoder(str(tmp_path / "model"), model_cache=tmp_path, model_runtime="onnx")
    assert (ours.passages(TEXTS) * reference.encode_document(TEXTS, normalize_embeddings=True)).sum(
        axis=1
    ).min() > 0.999
    assert ours.query("tea") @ reference.encode_query("tea", normalize_embeddings=True) > 0.999


@pytest.mark.parametrize(("architecture", "tokenizer"), [("distilbert", MINI), ("xlm-roberta", DEFAULT)])
def test_other_cross_encoders(tmp_path, architecture, tokenizer):
    model = save_small_model(tmp_path / "model", architecture, tokenizer, head=True)
    ours, library = (
        load_reranker(ModelSettings(rerank_model=model, model_cache=tmp_path, model_runtime=runtime))
        for runtime in ("onnx", "sentence-transformers")
    )
    expected = library.scores("my allergy", TEXTS)
    assert np.abs(ours.scores("my allergy", TEXTS) - expected).max() < np.ptp(expected) / 5
    assert ours.languages == library.languages == ({"en"} if tokenizer == MINI else None)
