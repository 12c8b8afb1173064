"""The torch-free runtime: a checkpoint compiled once to int8, and run by ONNX Runtime.

Each text is a run of its own on one thread, and the cores take different texts. That is as fast as padded batches,
a vector does not depend on the texts around it, and a query never waits for a batch to finish.
"""

import json
import logging
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from nightfold.language.encoders.base import Vectors
from nightfold.language.encoders.cache import cached_folder, fingerprint
from nightfold.language.encoders.checkpoint import Task, read_checkpoint, unsupported
from nightfold.language.encoders.tokens import Tokenizer, Tokens, write_tokenizer
from nightfold.language.hub import disable_telemetry, local_folder
from nightfold.language.priority import give_way
from nightfold.schemas.errors import SetupError
from nightfold.schemas.settings.models import ModelSettings

logger = logging.getLogger(__name__)

FORMAT = 1
"""Raise it when the compiled files change, so that caches are built anew."""
GRAPH, FACTS = "graph.onnx", "model.json"
MOST_THREADS = 16


class CompiledModel:
    def __init__(self, model: str, task: Task, settings: ModelSettings) -> None:
        source = local_folder(model)
        name = f"{source.resolve().name}@{fingerprint(source)}" if source else model
        folder = cached_folder(settings.model_folder, name, f"{task} v{FORMAT}", partial(_compile, model, task))
        try:
            facts = json.loads((folder / FACTS).read_text())
            self._tokenizer = Tokenizer(folder)
            self._session = _open_session(folder / GRAPH)
        except Exception as error:  # Neither library has a narrower root for its errors.
            raise SetupError(f"Cannot load the compiled model ({error}). Delete {folder} to build it again.") from error
        self.prompts: dict[str, str] = facts["prompts"]
        self.vocabulary: int = facts["vocabulary"]
        self.room = self._tokenizer.room
        self._threads = settings.model_threads or min(_cores(), MOST_THREADS)

    def count(self, text: str) -> int:
        return len(self._tokenizer.ids(text))

    def embed(self, texts: Sequence[str]) -> Vectors:
        return self._run_all(
            [self._tokenizer.single(text) for text in texts], self._run_giving_way if len(texts) > 1 else self._run
        )

    def score(self, query: str, passages: Sequence[str]) -> Vectors:
        first = self._tokenizer.ids(query)
        return self._run_all([self._tokenizer.pair(first, self._tokenizer.ids(text)) for text in passages], self._run)[
            :, 0
        ]

    def _run_all(self, inputs: list[Tokens], run: Callable[[Tokens], Vectors]) -> Vectors:
        threads = min(self._threads, len(inputs))
        if threads == 1:
            return np.concatenate([run(tokens) for tokens in inputs])
        # Longest first, so that the threads finish together. A pool for each call: no call queues behind another.
        order = sorted(range(len(inputs)), key=lambda index: -len(inputs[index][0]))
        with ThreadPoolExecutor(threads, "nightfold-model") as pool:
            rows = np.concatenate(list(pool.map(run, (inputs[index] for index in order))))
        return rows[np.argsort(order)]

    def _run_giving_way(self, tokens: Tokens) -> Vectors:
        give_way()
        return self._run(tokens)

    def _run(self, tokens: Tokens) -> Vectors:
        ids, types = np.array(tokens, np.int64)[:, None]
        row: Vectors = self._session.run(None, {"ids": ids, "types": types})[0]
        return row


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _open_session(graph: Path) -> Any:
    disable_telemetry()
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # For a program that imported it before we could set the variable.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # It is fused already.
    options.enable_mem_pattern = False  # It would keep a plan for every length of text.
    options.log_severity_level = 4  # Errors are raised; they need not be printed as well.
    return onnxruntime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])


def _compile(model: str, task: Task, folder: Path) -> None:
    from safetensors import SafetensorError

    from nightfold.language.encoders.graph import write_graph

    logger.info("Compiling a model for its first use", extra={"model": model})
    try:
        checkpoint = read_checkpoint(model, task)
        write_tokenizer(checkpoint, folder)
        write_graph(checkpoint, folder / GRAPH)
        vocabulary = len(checkpoint.tokenizer["model"]["vocab"])
    except SafetensorError as error:
        raise SetupError(f"The weights of {model} are damaged ({error}). Delete them and get them again.") from error
    except (KeyError, TypeError) as error:
        raise unsupported(model, f"its files are not laid out as expected ({error!r})") from error
    (folder / FACTS).write_text(json.dumps({"prompts": checkpoint.prompts, "vocabulary": vocabulary}))
