"""Working memory: a conversation's named JSON values."""

from typing import Any

from nightfold.arguments import checked_id
from nightfold.schemas.base import Scope, parse
from nightfold.schemas.edits import WorkingValue
from nightfold.service import Service


class Working:
    def __init__(self, service: Service, scope: Scope, session_id: str) -> None:
        self._service, self._scope, self._session_id = service, scope, session_id

    def set(self, name: str, value: Any, ttl: float | None = None) -> None:
        """Keep a JSON value for `ttl` seconds, or for the `working_ttl` setting."""
        fields = {"session_id": self._session_id, "name": name, "value": value, "ttl": ttl}
        self._service.working_set(self._scope, parse(WorkingValue, fields))

    def get(self, name: str, default: Any = None) -> Any:
        return self.items().get(name, default)

    def delete(self, name: str) -> None:
        self._service.working_delete(self._scope, self._session_id, checked_id("name", name))

    def items(self) -> dict[str, Any]:
        """The values that have not expired, by name."""
        return self._service.working_items(self._scope, self._session_id)
