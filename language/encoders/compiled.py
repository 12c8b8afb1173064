"""The torch-free runtime: a checkpoint compiled once to int8, and run by ONNX Runtime.

Each text is a run of its own on one thread, and the cores take different texts. That is as fast as padded batches,
a vector does not depend on the texts around it, and a query never waits for a batch to finish.
"""

import json
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from nightfold.language.encoders.base import Vectors
from nightfold.language.encoders.cache import cached_folder, fingerprint
from nightfold.language.encoders.checkpoint import Checkpoint, Task, read_checkpoint, unsupported
from nightfold.language.encoders.tokens import Tokenizer, Tokens, write_tokenizer
from nightfold.language.hub import REVISIONS, disable_telemetry, local_folder
from nightfold.language.priority import give_way
from nightfold.schemas.errors import SetupError
from nightfold.schemas.settings.models import ModelSettings

logger = logging.getLogger(__name__)

Input = TypeVar("Input")

FORMAT = 2
"""Raise it when the compiled files change, so that caches are built anew."""
GRAPH, FACTS = "graph.onnx", "model.json"
MOST_THREADS = 16


class CompiledModel:
    layout = "whole"
    """Tells compiled folders of one checkpoint apart."""

    def __init__(self, model: str, task: Task, settings: ModelSettings) -> None:
        source = local_folder(model)
        name = f"{source.resolve().name}@{fingerprint(source)}" if source else model
        variant = f"{self.layout} {task} v{FORMAT} {REVISIONS.get(model)}"
        self.folder = cached_folder(settings.model_folder, name, variant, partial(self._compile, model, task))
        with loading(self.folder):
            facts = json.loads((self.folder / FACTS).read_text())
            self._tokenizer = Tokenizer(self.folder)
        self._session = open_session(self.folder / GRAPH)
        self.prompts: dict[str, str] = facts["prompts"]
        self.vocabulary: int = facts["vocabulary"]
        self.room = self._tokenizer.room
        self._threads = settings.model_threads or min(_cores(), MOST_THREADS)

    def count(self, text: str) -> int:
        return len(self._tokenizer.ids(text))

    def embed(self, texts: Sequence[str]) -> Vectors:
        inputs = [self._tokenizer.single(text) for text in texts]
        return np.concatenate(self.run_all(self._run, inputs, _length, bulk=len(texts) > 1))

    def score(self, query: str, passages: Sequence[str]) -> Vectors:
        first = self._tokenizer.leading_ids(query)
        inputs = [self._tokenizer.pair(first, self._tokenizer.leading_ids(text)) for text in passages]
        return np.concatenate(self.run_all(self._run, inputs, _length, bulk=False))[:, 0]

    def run_all(
        self, run: Callable[[Input], Vectors], inputs: Sequence[Input], size: Callable[[Input], int], *, bulk: bool
    ) -> list[Vectors]:
        """Spreads the inputs over the cores. `bulk` work steps aside for searches."""

        def run_one(index: int) -> Vectors:
            if bulk:
                give_way()
            return run(inputs[index])

        threads = min(self._threads, len(inputs))
        if threads <= 1:
            return [run_one(index) for index in range(len(inputs))]
        # Longest first, so that the threads finish together. A pool for each call: no call queues behind another.
        order = sorted(range(len(inputs)), key=lambda index: -size(inputs[index]))
        with ThreadPoolExecutor(threads, "nightfold-model") as pool:
            results = dict(zip(order, pool.map(run_one, order), strict=True))
        return [results[index] for index in range(len(inputs))]

    def _run(self, tokens: Tokens) -> Vectors:
        ids, types = np.array(tokens, np.int64)[:, None]
        row: Vectors = self._session.run(None, {"ids": ids, "types": types})[0]
        return row

    def _compile(self, model: str, task: Task, folder: Path) -> None:
        from safetensors import SafetensorError

        logger.info("Compiling a model for its first use", extra={"model": model})
        try:
            checkpoint = read_checkpoint(model, task)
            write_tokenizer(checkpoint, folder)
            self._write_graphs(checkpoint, folder)
            vocabulary = len(checkpoint.tokenizer["model"]["vocab"])
        except SafetensorError as error:
            raise SetupError(
                f"The weights of {model} are damaged ({error}). Delete them and get them again."
            ) from error
        except (KeyError, TypeError) as error:
            raise unsupported(model, f"its files are not laid out as expected ({error!r})") from error
        (folder / FACTS).write_text(json.dumps({"prompts": checkpoint.prompts, "vocabulary": vocabulary}))

    def _write_graphs(self, checkpoint: Checkpoint, folder: Path) -> None:
        from nightfold.language.encoders.graph import write_graph

        write_graph(checkpoint, folder / GRAPH)


def _length(tokens: Tokens) -> int:
    return len(tokens[0])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def loading(folder: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Neither library has a narrower root for its errors.
        raise SetupError(f"Cannot load the compiled model ({error}). Delete {folder} to build it again.") from error


def open_session(graph: Path) -> Any:
    disable_telemetry()
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # For a program that imported it before we could set the variable.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # It is fused already.
    options.enable_mem_pattern = False  # It would keep a plan for every length of text.
    options.log_severity_level = 4  # Errors are raised; they need not be printed as well.
    with loading(graph.parent):
        return onnxruntime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])
