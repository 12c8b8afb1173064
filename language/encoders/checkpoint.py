"""Reads how a sentence-transformers checkpoint wants to be run."""

import json
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from nightfold.language.hub import large_file, model_folder
from nightfold.schemas.errors import SetupError, needs_extra


class Task(StrEnum):
    EMBED = "embed"
    RERANK = "rerank"


WEIGHTS = "model.safetensors"
SMALL_FILES = ["config*.json", "modules.json", "sentence_bert_config.json", "tokenizer*.json", "*_Pooling/config.json"]
# RoBERTa's relatives number their positions from just past the padding token's id.
ROBERTAS = {"roberta", "xlm-roberta", "camembert"}
ARCHITECTURES = {"bert", "distilbert", *ROBERTAS}
POOLINGS = {"mean_tokens": "mean", "cls_token": "cls", "max_tokens": "max", "mean_sqrt_len_tokens": "mean"}


class UnsupportedModelError(SetupError):
    """The model exists, but only the sentence-transformers library can run it."""


def unsupported(model: str, reason: str) -> UnsupportedModelError:
    return UnsupportedModelError(
        f"The built-in runtime cannot run {model}: {reason}. It {needs_extra('sentence-transformers')}"
    )


@dataclass(frozen=True)
class Checkpoint:
    name: str
    weights: Path
    tokenizer: dict[str, Any]
    heads: int
    epsilon: float
    first_position: int
    window: int
    pooling: str
    """`mean`, `cls` or `max`; `score` for a cross-encoder's logit."""
    lowercase: bool
    prompts: dict[str, str]


def read_checkpoint(model: str, task: Task) -> Checkpoint:
    """The small files are judged first, so that a model that cannot run is not downloaded."""
    folder = model_folder(model, SMALL_FILES, "modules.json" if task == Task.EMBED else "tokenizer.json")
    config = _json(folder, "config.json")
    if not config:
        if _json(folder, "modules.json"):
            raise unsupported(model, "it is not a single transformer")
        raise SetupError(f"{model} is not a model: it has no config.json. Check the name or folder.")
    _check_architecture(model, config)
    pooling = _pooling(model, folder) if task == Task.EMBED else _scoring(model, config)
    options = _json(folder, "sentence_bert_config.json")
    first_position = config.get("pad_token_id", 1) + 1 if config["model_type"] in ROBERTAS else 0
    positions = config["max_position_embeddings"] - first_position
    window = options.get("max_seq_length") or _json(folder, "tokenizer_config.json").get("model_max_length", positions)
    if not (tokenizer := _json(folder, "tokenizer.json")):
        raise unsupported(model, "it has no tokenizer.json")
    if not (weights := large_file(model, folder, WEIGHTS)):
        raise unsupported(model, f"it has no {WEIGHTS}")
    return Checkpoint(
        name=model,
        weights=weights,
        tokenizer=tokenizer,
        heads=config.get("num_attention_heads") or config["n_heads"],
        epsilon=config.get("layer_norm_eps", 1e-12),
        first_position=first_position,
        window=int(min(window, positions)),
        pooling=pooling,
        lowercase=options.get("do_lower_case", False),
        prompts=_json(folder, "config_sentence_transformers.json").get("prompts") or {},
    )


def _json(folder: Path, name: str) -> Any:
    path = folder / name
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except (OSError, ValueError) as error:
        raise SetupError(f"Cannot read {path}: {error}. Delete it and get the model again.") from error


def _check_architecture(model: str, config: dict[str, Any]) -> None:
    if (architecture := config.get("model_type")) not in ARCHITECTURES:
        raise unsupported(model, f"its architecture is {architecture}")
    if (activation := config.get("hidden_act") or config.get("activation")) != "gelu":
        raise unsupported(model, f"its activation is {activation}")
    if config.get("position_embedding_type", "absolute") != "absolute" or "auto_map" in config:
        raise unsupported(model, f"it is a variant of {architecture}")


def _scoring(model: str, config: dict[str, Any]) -> str:
    classifies = any(name.endswith("ForSequenceClassification") for name in config.get("architectures", ()))
    if not classifies or len(config.get("id2label", ())) != 1:
        raise SetupError(f"{model} is not a cross-encoder with a single score. Change NIGHTFOLD_RERANK_MODEL.")
    return "score"


def _pooling(model: str, folder: Path) -> str:
    modules = {module["type"].rpartition(".")[2]: module["path"] for module in _json(folder, "modules.json")}
    if others := modules.keys() - {"Transformer", "Pooling", "Normalize"}:
        raise unsupported(model, f"it has a {min(others)} module")
    if "Pooling" not in modules:
        return "mean"
    config = _json(folder, f"{modules['Pooling']}/config.json")
    # Older checkpoints have a flag for each mode, newer ones name it.
    flags = [key.removeprefix("pooling_mode_") for key, on in config.items() if key.startswith("pooling_mode_") and on]
    named = config.get("pooling_mode") or flags
    modes = [POOLINGS.get(mode, mode) for mode in ([named] if isinstance(named, str) else named)]
    if len(modes) != 1 or modes[0] not in POOLINGS.values() or not config.get("include_prompt", True):
        raise unsupported(model, "its pooling is not the mean, maximum or first of all tokens")
    return str(modes[0])
