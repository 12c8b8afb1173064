import json

import numpy as np
import pytest

from nightfold.language.encoders.calibration import DEFAULT_SCALE, measure_scale
from tests.encoders.models import E5, MINI, encoder

# None of these is among the probes.
SAME = [
    ("I am allergic to peanuts.", "I have a peanut allergy."),
    ("I work at Siemens.", "I am employed by Siemens."),
    ("My favourite colour is green.", "Green is my favourite colour."),
    ("I don't drink alcohol.", "I never drink alcohol."),
]
UNRELATED = [(first, SAME[index - 1][1]) for index, (first, _) in enumerate(SAME)]


def cosines(model, pairs):
    first, second = (encoder(model).passages(texts) for texts in zip(*pairs, strict=True))
    return (first * second).sum(axis=1)


def test_the_shipped_scale_is_the_default_models():
    measured = measure_scale(encoder())
    for kind, means in json.loads(DEFAULT_SCALE.read_text()).items():
        assert measured[kind] == pytest.approx(means, abs=0.01)


def test_the_default_model_is_left_as_it_is():
    values = np.array([0.1, 0.9], np.float32)
    assert encoder().calibrated(values) is values


@pytest.mark.parametrize("model", [MINI, E5])
def test_one_threshold_holds_for_another_model(model):
    assert encoder(model).calibrated(cosines(model, SAME)).min() > 0.75
    assert encoder(model).calibrated(cosines(model, UNRELATED)).max() < 0.4


def test_e5_needs_it():
    assert cosines(E5, UNRELATED).min() > 0.7
    related = encoder(E5).passages([first for first, _ in SAME]) @ encoder(E5).query("Which company do I work for?")
    calibrated = encoder(E5).calibrated(related, query=True)
    assert calibrated[1] > 0.35 > np.delete(calibrated, 1).max()


@pytest.mark.parametrize("query", [False, True])
def test_order_and_shape_are_kept(query):
    mapped = encoder(E5).calibrated(np.linspace(0.6, 1, 100, dtype=np.float32).reshape(4, 25), query=query)
    assert (mapped.shape, mapped.dtype) == ((4, 25), np.float32)
    assert (np.diff(mapped.ravel()) > 0).all()
    assert mapped.max() == 1
