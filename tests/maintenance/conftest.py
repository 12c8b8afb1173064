import shutil
import tarfile
from types import SimpleNamespace

import pytest

from nightfold.engine.maintenance.backup import backup
from nightfold.schemas.settings.models import DEFAULT_EMBEDDING_MODEL
from tests.maintenance.freeze import FORMATS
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


@pytest.fixture
def life(tmp_path):
    """A folder of format 1, made by the rules, in which facts have every status."""
    with tarfile.open(FORMATS / "1" / "life" / "folder.tar.gz") as files:
        files.extractall(tmp_path / "life", filter="data")
    return Place(tmp_path / "life", embedding_model=DEFAULT_EMBEDDING_MODEL)


@pytest.fixture(params=["sqlite", pytest.param("weaviate", marks=pytest.mark.servers)])
def target(request, tmp_path):
    """An empty store of each kind."""
    overrides = request.getfixturevalue("weaviate_settings") if request.param == "weaviate" else {}
    return Place(tmp_path / "target", **overrides)
