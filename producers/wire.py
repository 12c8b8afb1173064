"""How commands and forwarded records look on the log. An event is plain JSON with no header."""

import hmac

from pydantic import SecretStr

from nightfold.schemas.commands import COMMAND_VERSION, BaseCommand
from nightfold.storage.log import Outgoing

COMMAND_HEADER = "nightfold-command"
SIGNATURE_HEADER = "nightfold-signature"
ACTOR_HEADER = "nightfold-actor"
ORIGIN_HEADER = "nightfold-origin"
ORIGIN_TIME_HEADER = "nightfold-origin-time"


def signature(key: SecretStr, version: str, payload: bytes) -> str:
    return hmac.new(key.get_secret_value().encode(), version.encode() + b"\n" + payload, "sha256").hexdigest()


def encode_command(command: BaseCommand, key: SecretStr | None) -> Outgoing:
    payload, version = command.model_dump_json().encode(), str(COMMAND_VERSION)
    headers = {COMMAND_HEADER: version} | ({SIGNATURE_HEADER: signature(key, version, payload)} if key else {})
    return Outgoing(command.user_id, payload, headers)
