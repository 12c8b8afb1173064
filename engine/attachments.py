"""Stores and reads pictures and recordings."""

import logging

from nightfold.engine.backends import Backends
from nightfold.producers.prepare import store_attachment
from nightfold.schemas.base import Scope
from nightfold.schemas.events import Attachment

logger = logging.getLogger(__name__)


class Attachments:
    def __init__(self, backends: Backends) -> None:
        self._backends, self._settings = backends, backends.settings

    def upload(self, scope: Scope, data: bytes, name: str | None) -> Attachment:
        if self._settings.kafka_servers and not self._settings.blob_url:
            logger.warning(
                "Workers can read and erase attachments only if they share this folder: set NIGHTFOLD_BLOB_URL"
            )
        return store_attachment(self._backends.blobs, self._settings, scope, data, name)

    def download(self, scope: Scope, digest: str) -> bytes:
        return self._backends.blobs.get(scope, digest)
