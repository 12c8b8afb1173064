"""The models and texts that these tests share."""

import os
from importlib.util import find_spec

import pytest

from nightfold.language.encoders.load import load_encoder
from nightfold.schemas.settings.models import DEFAULT_EMBEDDING_MODEL as DEFAULT
from nightfold.schemas.settings.models import ModelSettings

MINI = "sentence-transformers/all-MiniLM-L6-v2"
E5 = "intfloat/e5-small-v2"
RERANKER = ModelSettings().rerank_model
REFERENCE_PYTHON = os.environ.get("NIGHTFOLD_TEST_REFERENCE_PYTHON")

TEXTS = [
    "I am allergic to peanuts.",
    "ok",
    "Where did we put the spare key to the garage?",
    "Hey Sam! Great to hear from you. I finally quit the agency last week and I'm starting at the library in May 🎉",
    "Ticket OPS-4821: the deploy to eu-west-1 failed with ECONNRESET, see https://example.com/runs/77?x=1",
    "Ich wohne seit März in Köln und fahre mit dem Fahrrad zur Arbeit, außer bei Glatteis.",
    "Die Haftpflichtversicherungsbeiträge sind schon wieder gestiegen.",
    "我对花生过敏，所以点菜的时候请注意。",
    "下周三我要去上海出差，顺便看看我的大学同学Lily。",
    "def add(a, b):\n\treturn a + b  # TODO",
    "We walked along the river until it got dark, and talked about what to do with the old house. " * 40,
]


def encoder(model=DEFAULT, **settings):
    return load_encoder(ModelSettings(embedding_model=model, **settings))


def needs_extras(*modules):
    """Marks for tests that import torch. CI runs them in an environment of their own."""
    missing = [module for module in modules if not find_spec(module)]
    reason = f"NOT RUN: no {', '.join(missing)} here. Install the model extras and run `pytest -m reference`."
    return [pytest.mark.reference, pytest.mark.skipif(bool(missing), reason=reason)]
