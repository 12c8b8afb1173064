"""A policy's topics, on model-written cases that nothing was trained or tuned on."""

from pathlib import Path

import pytest

from nightfold.extraction.tagger import Tagger
from nightfold.extraction.topics import sentences_on
from nightfold.language.encoders.load import load_trunk
from nightfold.schemas.settings.models import ModelSettings
from training.corpus import labelled_sentences

CASES = labelled_sentences(Path(__file__).parent / "cases" / "topics.tsv")


@pytest.mark.parametrize("topic", ["health", "payment"])
def test_a_topic_is_found_and_most_other_sentences_are_spared(topic):
    def share_cut(label):
        texts = [sentence for its_label, sentence in CASES if its_label == label]
        return sum(map(bool, sentences_on(Tagger(load_trunk(ModelSettings())), [topic], texts))) / len(texts)

    assert share_cut(topic) >= 0.95
    assert share_cut("none") <= 0.12
