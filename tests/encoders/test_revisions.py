import re

import pytest

from nightfold.language.hub import model_folder, revision_of
from nightfold.schemas.settings.combined import Settings
from nightfold.schemas.settings.models import MULTILINGUAL_RERANK_MODEL
from tests.encoders.models import MINI

DEFAULTS = [Settings.model_fields[f"{task}_model"].default for task in ("embedding", "rerank", "audio", "image")]


@pytest.mark.parametrize("model", [*DEFAULTS, MULTILINGUAL_RERANK_MODEL])
def test_every_default_model_is_fetched_at_its_pinned_commit(model):
    assert re.fullmatch("[0-9a-f]{40}", revision_of(model))
    assert model_folder(model, ["config.json"], "config.json").name == revision_of(model)


def test_another_model_has_the_revision_that_was_downloaded():
    folder = model_folder(MINI, ["config.json"], "config.json")
    assert revision_of(MINI) == revision_of(MINI.rpartition("/")[2]) == folder.name
    assert revision_of("nobody/never-downloaded") is None
    assert revision_of(str(folder)) is None
