import hashlib
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from nightfold.schemas.base import Scope, utc_now
from nightfold.schemas.errors import NotFoundError, SetupError
from nightfold.storage.blobs import Blobs

EMMA, OTHERS = Scope("default", "emma"), [Scope("default", "../emma"), Scope("acme", "emma")]


@pytest.fixture(params=["folder", "file URL", "memory URL"])
def blobs(request, tmp_path):
    places = {
        "folder": tmp_path / "blobs [1]",
        "file URL": f"file://{tmp_path}",
        "memory URL": f"memory://{uuid.uuid4()}",
    }
    return Blobs(places[request.param])


def test_bytes_are_kept_once_under_their_hash(blobs):
    with ThreadPoolExecutor(4) as pool:
        [digest] = set(pool.map(lambda _: blobs.put(EMMA, b"picture"), range(8)))
    assert digest == hashlib.sha256(b"picture").hexdigest()
    assert blobs.get(EMMA, digest) == b"picture"
    assert blobs.digests(EMMA) == [digest]


@pytest.mark.parametrize("other", OTHERS)
def test_scopes_share_nothing(blobs, other):
    digest = blobs.put(EMMA, b"picture")
    with pytest.raises(NotFoundError):
        blobs.get(other, digest)
    blobs.put(other, b"picture")
    assert blobs.erase(other, None) == 1
    assert blobs.get(EMMA, digest) == b"picture"


def test_a_digest_is_never_a_path(blobs):
    digest = blobs.put(EMMA, b"picture")
    blobs.put(OTHERS[0], b"another")
    for path in (f"../../{EMMA.key[:2]}/{EMMA.key}/{digest}", "*", ""):
        with pytest.raises(NotFoundError):
            blobs.get(OTHERS[0], path)
        assert blobs.delete(OTHERS[0], [path]) == 0


def test_delete_counts_what_was_there(blobs):
    gone, kept = blobs.put(EMMA, b"one"), blobs.put(EMMA, b"two")
    assert blobs.delete(EMMA, [gone, gone, "0" * 64]) == 1
    assert blobs.digests(EMMA) == [kept]


def test_a_repeated_erasure_spares_later_uploads(blobs):
    blobs.put(EMMA, b"old")
    blobs.put(EMMA, b"sent again")
    moment = utc_now()
    later = {blobs.put(EMMA, b"sent again"), blobs.put(EMMA, b"new")}
    assert [blobs.erase(EMMA, moment), blobs.erase(EMMA, moment)] == [1, 0]
    assert set(blobs.digests(EMMA)) == later


def test_erasing_takes_half_written_files(tmp_path):
    digest = Blobs(tmp_path).put(EMMA, b"picture")
    [path] = tmp_path.rglob(digest)
    path.with_suffix(".draft").write_bytes(b"pict")
    assert Blobs(tmp_path).erase(EMMA, None) == 1
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_without_attachments_no_folder_appears(tmp_path):
    blobs = Blobs(tmp_path / "blobs")
    assert (blobs.digests(EMMA), blobs.erase(EMMA, None)) == ([], 0)
    assert not list(tmp_path.iterdir())


def test_an_unusable_place_names_the_setting(tmp_path):
    (tmp_path / "file").touch()
    for place in (tmp_path / "file", "nosuchscheme://bucket"):
        with pytest.raises(SetupError, match="NIGHTFOLD_BLOB_URL"):
            Blobs(place).put(EMMA, b"picture")
