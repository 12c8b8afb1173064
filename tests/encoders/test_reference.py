"""The torch-free path, as installed by default, against sentence-transformers itself in another environment."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from nightfold.language.encoders.load import load_reranker
from nightfold.schemas.settings.models import ModelSettings
from tests.encoders.models import DEFAULT, E5, MINI, REFERENCE_PYTHON, RERANKER, TEXTS, encoder

pytestmark = pytest.mark.skipif(
    not REFERENCE_PYTHON,
    reason="NOT COMPARED with sentence-transformers. Set NIGHTFOLD_TEST_REFERENCE_PYTHON to a Python that has it.",
)
PREFIXES = {DEFAULT: "", MINI: "", E5: "passage: "}
QUERY = "Which food am I allergic to?"


@pytest.fixture(scope="module")
def reference():
    request = {
        "texts": {model: [prefix + text for text in TEXTS] for model, prefix in PREFIXES.items()},
        "reranker": RERANKER,
        "pairs": [(QUERY, text) for text in TEXTS],
    }
    command = [REFERENCE_PYTHON, "-P", str(Path(__file__).with_name("reference.py"))]
    run = subprocess.run(command, input=json.dumps(request), capture_output=True, text=True, timeout=900)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout.splitlines()[-1])


@pytest.mark.parametrize("model", PREFIXES)
def test_vectors_match(reference, model):
    cosines = (encoder(model).passages(TEXTS) * reference[model]).sum(axis=1)
    print(f"{model}: mean cosine {cosines.mean():.4f}, least {cosines.min():.4f}")
    assert cosines.mean() >= 0.99
    assert cosines.min() >= 0.97


def test_logits_match(reference):
    errors = np.abs(load_reranker(ModelSettings()).scores(QUERY, TEXTS) - reference["logits"])
    print(f"{RERANKER}: logits differ by at most {errors.max():.2f}")
    assert errors.max() < 0.5
