"""Making, checking and revoking keys."""

import asyncio

import pytest

from nightfold.http import key_cache
from nightfold.http.key_cache import OUTAGE_GRACE_SECONDS, TRUSTED_SECONDS, KeyCache
from nightfold.schemas.errors import (
    InvalidInputError,
    NotFoundError,
    RateLimitedError,
    UnauthorizedError,
    UnavailableError,
)
from tests.http.running import deployed, error_of


@pytest.fixture
def keys(memory):
    return memory.service.keys


class Door:
    """A key cache with a clock that the test moves."""

    def __init__(self, keys):
        self.now = 0.0
        self._cache = KeyCache(keys, required=False, clock=lambda: self.now)

    def admit(self, secret, peer="127.0.0.1"):
        return asyncio.run(self._cache.admit(secret, peer))


def test_keys_round_trip_on_either_store(any_memory):
    keys = any_memory.service.keys
    assert not keys.ever_made()
    key, secret = keys.create("acme", "write", "emma", "phone")

    assert keys.verify(secret) == key
    assert keys.list() == [key]
    assert keys.revoke(key.id).revoked_at
    assert keys.verify(secret) is None
    assert keys.ever_made()


def test_the_secret_is_in_no_file(tmp_path):
    with deployed(tmp_path) as service:
        key, secret = service.keys.create("acme", "admin")
        held = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert key.id.encode() in held
    assert secret[-48:].encode() not in held


def test_the_id_alone_is_not_the_key(keys):
    key, _ = keys.create("acme", "admin")
    assert [keys.verify(guess) for guess in (key.id, f"nf_{key.id}_{'0' * 48}", "", "é")] == [None] * 4


def test_a_leaked_secret_can_be_revoked_as_it_is(keys):
    key, secret = keys.create("acme", "read")
    assert keys.revoke(secret).id == key.id
    with pytest.raises(NotFoundError):
        keys.revoke("0" * 12)


@pytest.mark.parametrize("arguments", [("", "read"), ("acme", "root"), ("acme", "read", "")])
def test_a_blank_binding_never_makes_a_wider_key(keys, arguments):
    with pytest.raises(InvalidInputError):
        keys.create(*arguments)
    assert not keys.ever_made()


def test_the_first_key_closes_the_door_and_revoking_it_does_not_open_it(keys):
    door = Door(keys)
    assert door.admit(None) is None
    key, secret = keys.create("acme", "read")
    door.now += TRUSTED_SECONDS
    with pytest.raises(UnauthorizedError):
        door.admit(None)
    assert door.admit(secret) == key

    keys.revoke(key.id)
    door.now += TRUSTED_SECONDS
    for running_or_restarted in (door, Door(keys)):
        for offered in (secret, None):
            with pytest.raises(UnauthorizedError):
                running_or_restarted.admit(offered)


def test_an_outage_admits_only_known_keys_and_not_for_ever(keys, monkeypatch):
    def down(*_):
        raise UnavailableError("down")

    (key, known), (_, unseen), door = keys.create("acme", "read"), keys.create("acme", "read"), Door(keys)
    door.admit(known)
    monkeypatch.setattr(keys, "verify", down)
    monkeypatch.setattr(keys, "ever_made", down)
    door.now = OUTAGE_GRACE_SECONDS - TRUSTED_SECONDS

    assert door.admit(known) == key
    for fresh_door, offered in ((door, unseen), (Door(keys), None)):
        with pytest.raises(UnavailableError):
            fresh_door.admit(offered)
    door.now = OUTAGE_GRACE_SECONDS + 1
    with pytest.raises(UnavailableError):
        door.admit(known)


def test_guessing_is_slowed_and_locks_no_known_key_out(keys, monkeypatch):
    monkeypatch.setattr(key_cache, "_NEW_KEYS_PER_SECOND", 0.001)
    (key, secret), door = keys.create("acme", "read"), Door(keys)
    door.admit(secret)
    door.now += TRUSTED_SECONDS
    with pytest.raises(RateLimitedError):
        door.admit("guess")
    assert door.admit(secret) == key


def test_required_keys_are_required_before_there_is_one(tmp_path):
    with deployed(tmp_path, require_keys=True) as service:
        refused = service.http.get("/v1/me")
        assert error_of(refused) == (401, "unauthorized")
        assert refused.headers["www-authenticate"] == "Bearer"
        assert service.http.get("/v1/me", headers=service.bearer() | {"host": "memory.example"}).status_code == 200
        assert [service.http.get(path).status_code for path in ("/", "/healthz", "/readyz", "/metrics")] == [200] * 4
