"""Picks and loads the models that the settings name. Importing this loads no model library."""

import threading
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeVar

from nightfold.language.encoders.cache import fingerprint
from nightfold.language.encoders.checkpoint import Task, UnsupportedModelError
from nightfold.language.hub import local_folder
from nightfold.schemas.settings.models import DEFAULT_RERANK_MODEL, MULTILINGUAL_RERANK_MODEL, ModelSettings

if TYPE_CHECKING:
    from nightfold.language.encoders.base import Encoder, Reranker
    from nightfold.language.encoders.compiled import CompiledModel
    from nightfold.language.encoders.trunk import Trunk

Loaded = TypeVar("Loaded")

_encoders: dict[object, "Encoder"] = {}
_rerankers: dict[object, "Reranker"] = {}
_trunks: dict[object, "Trunk"] = {}
_locks: dict[object, threading.Lock] = {}


def model_identity(settings: ModelSettings) -> str:
    """Names the vector space: the model, and each setting that changes the vectors of stored text."""
    name = settings.embedding_model if settings.embedding_url else _full_name(settings.embedding_model)
    if not settings.embedding_url and (folder := local_folder(name)):
        name = f"{folder.resolve().name}@{fingerprint(folder)}"
    if settings.embedding_dimensions:
        name += f" dimensions={settings.embedding_dimensions}"
    if settings.embedding_passage_prefix is not None:
        name += f" prefix={settings.embedding_passage_prefix!r}"
    return name


def load_encoder(settings: ModelSettings) -> "Encoder":
    return _once(_encoders, "embedding_", settings, _new_encoder)


def load_reranker(settings: ModelSettings) -> "Reranker":
    return _once(_rerankers, "rerank_", settings, _new_reranker)


def load_trunk(settings: ModelSettings) -> "Trunk":
    """The layers that the reader and the judge stand on, whatever the embedding model."""
    from nightfold.language.encoders.trunk import Trunk, trunk_source

    source = trunk_source(settings)
    return _once(_trunks, "reader_", settings.model_copy(update={"reader_model": source}), partial(Trunk, source))


def _once(
    loaded: dict[object, Loaded], prefix: str, settings: ModelSettings, load: Callable[[ModelSettings], Loaded]
) -> Loaded:
    key = tuple(getattr(settings, name) for name in ModelSettings.model_fields if name.startswith((prefix, "model_")))
    if key not in loaded:
        with _locks.setdefault(key, threading.Lock()):
            if key not in loaded:
                loaded[key] = load(settings)
    return loaded[key]


def _new_encoder(settings: ModelSettings) -> "Encoder":
    from nightfold.language.encoders.encoder import EmbeddingModel, TextEncoder
    from nightfold.language.encoders.sentence_transformers import LibraryEncoder

    model: EmbeddingModel
    if settings.embedding_url:
        from nightfold.language.encoders.remote import RemoteModel

        model = RemoteModel(settings.embedding_url, settings)
    else:
        name = _full_name(settings.embedding_model)
        model = _compiled(name, Task.EMBED, settings) or LibraryEncoder(name, settings.model_device)
    return TextEncoder(model_identity(settings), model, settings)


def _new_reranker(settings: ModelSettings) -> "Reranker":
    from nightfold.language.encoders.reranker import CrossEncoder
    from nightfold.language.encoders.sentence_transformers import LibraryReranker

    name = settings.rerank_model
    model = _compiled(name, Task.RERANK, settings) or LibraryReranker(name, settings.model_device)
    if name != DEFAULT_RERANK_MODEL or settings.rerank_languages:
        return CrossEncoder(model, settings.rerank_languages)
    # It is five times the size and half as fast, so English does without it.
    multilingual = settings.model_copy(update={"rerank_model": MULTILINGUAL_RERANK_MODEL})
    return CrossEncoder(model, None, partial(load_reranker, multilingual))


def _compiled(model: str, task: Task, settings: ModelSettings) -> "CompiledModel | None":
    """None if the sentence-transformers library is to run the model."""
    automatic = settings.model_runtime == "auto"
    if settings.model_runtime == "sentence-transformers" or (automatic and settings.model_device not in (None, "cpu")):
        return None
    from nightfold.language.encoders.compiled import CompiledModel
    from nightfold.language.encoders.trunk import is_default_checkpoint

    if task == Task.EMBED and is_default_checkpoint(model):
        return load_trunk(settings)
    try:
        return CompiledModel(model, task, settings)
    except UnsupportedModelError:
        if automatic and find_spec("sentence_transformers"):
            return None
        raise


def _full_name(model: str) -> str:
    """As in sentence-transformers, a bare name is one of that project's models."""
    return model if "/" in model or local_folder(model) else f"sentence-transformers/{model}"
