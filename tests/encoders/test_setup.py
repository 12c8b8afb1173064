"""The cache, and what a user is told when a model cannot be used."""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import pytest

from nightfold.language.encoders.cache import cached_folder
from nightfold.language.encoders.checkpoint import read_checkpoint
from nightfold.language.encoders.load import load_reranker
from nightfold.schemas.errors import SetupError
from nightfold.schemas.settings.models import ModelSettings
from tests.encoders.models import MINI, encoder
from tests.talk import cli

QUERY = """
import os, sys
from nightfold.language.encoders.load import load_encoder
from nightfold.schemas.errors import SetupError
from nightfold.schemas.settings.models import ModelSettings
try:
    print(len(load_encoder(ModelSettings(embedding_model=sys.argv[1], model_cache=sys.argv[2])).query("tea")))
except SetupError as error:
    sys.exit(str(error))
print(os.environ["ORT_DISABLE_TELEMETRY"], sorted({"onnx", "huggingface_hub", "torch", "httpx"} & sys.modules.keys()))
"""


def query_in_a_process(model, cache, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    command = [sys.executable, "-c", QUERY, model, str(cache)]
    return subprocess.run(command, env=inherited | variables, capture_output=True, text=True, timeout=300)


@pytest.fixture
def silent_hub():
    """A port of our own that never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


@pytest.fixture
def copy(tmp_path):
    """A model's folder whose files can be replaced."""
    source, folder = read_checkpoint(MINI, "embed").weights.parent, tmp_path / "model"
    folder.mkdir()
    for path in source.iterdir():
        (folder / path.name).symlink_to(path)
    return folder


def replace(path, content):
    path.unlink()
    path.write_text(content)


def test_processes_share_one_build_and_a_downloaded_model_needs_no_hub(tmp_path, silent_hub):
    encoder(MINI)
    hub = {"HF_ENDPOINT": f"http://127.0.0.1:{silent_hub.getsockname()[1]}", "HF_HUB_ETAG_TIMEOUT": "1"}
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(lambda _: query_in_a_process(MINI, tmp_path, **hub), range(2)))
    assert [run.stdout.split()[:1] for run in runs] == [["384"], ["384"]], runs
    assert sum("onnx" in run.stdout for run in runs) == 1
    assert query_in_a_process(MINI, tmp_path, **hub).stdout == "384\n1 []\n"
    with pytest.raises(BlockingIOError):
        silent_hub.accept()


def test_a_missing_model_is_one_message(tmp_path):
    run = query_in_a_process("nobody/nothing", tmp_path, HF_HUB_OFFLINE="1")
    assert run.returncode == 1
    assert run.stderr.startswith("Cannot get the model nobody/nothing")
    assert run.stderr.count("\n") == 1


def test_a_missing_or_empty_folder(tmp_path):
    with pytest.raises(SetupError, match="does not exist"):
        encoder(str(tmp_path / "nothing"))
    with pytest.raises(SetupError, match=r"has no config\.json"):
        encoder(str(tmp_path), model_cache=tmp_path / "cache")


def test_an_unwritable_cache(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SetupError, match="NIGHTFOLD_MODEL_CACHE"):
        encoder(MINI, model_cache=tmp_path / "file" / "cache")


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("config.json", {"model_type": "mpnet"}, "architecture is mpnet"),
        ("config.json", {"model_type": "bert", "hidden_act": "relu"}, "activation is relu"),
        ("modules.json", [{"type": "sentence_transformers.models.Dense", "path": "2_Dense"}], "Dense module"),
    ],
)
def test_an_unsupported_model_names_the_extra(copy, tmp_path, name, content, reason):
    replace(copy / name, json.dumps(content))
    with pytest.raises(SetupError, match=rf'{reason}.*pip install "sentence-transformers[<>]'):
        encoder(str(copy), model_cache=tmp_path / "cache", model_runtime="onnx")


def test_the_command_line_gives_one_message_for_an_unsupported_model(copy, tmp_path):
    replace(copy / "config.json", '{"model_type": "mpnet"}')
    model = {"NIGHTFOLD_EMBEDDING_MODEL": str(copy), "NIGHTFOLD_MODEL_RUNTIME": "onnx"}
    run = cli("remember", "I like tea.", "--user", "emma", NIGHTFOLD_MODEL_CACHE=str(tmp_path), **model)
    assert run.returncode != 0
    assert "'sentence-transformers' extra" in run.stderr
    assert "Traceback" not in run.stderr


@pytest.mark.skipif(bool(find_spec("sentence_transformers")), reason="Needs an environment without the extra.")
def test_a_gpu_names_the_extra():
    with pytest.raises(SetupError, match="'sentence-transformers' extra"):
        encoder(MINI, model_device="cuda")


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json"])
def test_a_damaged_checkpoint(copy, tmp_path, name):
    replace(copy / name, "cut off")
    with pytest.raises(SetupError, match="again"):
        encoder(str(copy), model_cache=tmp_path / "cache")


def test_a_damaged_cache_names_its_folder(tmp_path):
    encoder(MINI, model_cache=tmp_path)
    [graph] = tmp_path.glob("*/graph.onnx")
    graph.write_text("cut off")
    with pytest.raises(SetupError, match=f"Delete {graph.parent}"):
        encoder(MINI, model_cache=tmp_path, model_threads=1)


def test_an_encoder_is_no_reranker(tmp_path):
    with pytest.raises(SetupError, match="not a cross-encoder"):
        load_reranker(ModelSettings(rerank_model=MINI, model_cache=tmp_path))


def test_an_interrupted_build_leaves_nothing_behind(tmp_path):
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached_folder(tmp_path, "a/b", "", interrupted)
    folder = cached_folder(tmp_path, "a/b", "", lambda folder: (folder / "whole").touch())
    assert list(tmp_path.glob("*/*")) == [folder / "whole"]
