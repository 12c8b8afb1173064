import shutil
from types import SimpleNamespace

import pytest

from nightfold.maintenance.backup import backup
from tests.maintenance.scenes import Place, fill


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """A filled folder and its backup, which no test changes."""
    place = Place(tmp_path_factory.mktemp("original") / "data")
    secret, file = fill(place), place.folder.with_name("backup.jsonl.gz")
    place.run(backup, file)
    return SimpleNamespace(place=place, secret=secret, file=file, contents=place.contents())


@pytest.fixture
def copy(original, tmp_path):
    return Place(shutil.copytree(original.place.folder, tmp_path / "copy"))


@pytest.fixture
def empty(tmp_path):
    return Place(tmp_path / "empty")


@pytest.fixture(params=["sqlite", pytest.param("weaviate", marks=pytest.mark.servers)])
def target(request, tmp_path):
    """An empty store of each kind."""
    overrides = request.getfixturevalue("weaviate_settings") if request.param == "weaviate" else {}
    return Place(tmp_path / "target", **overrides)
