"""A LangGraph store whose items are keyed facts, so they are searched like any other memory and erased with a user."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from pydantic_core import PydanticSerializationError, to_jsonable_python

from nightfold.integrations.clients import AnyClient, synchronous
from nightfold.integrations.langgraph_filters import matches
from nightfold.language.redaction import redact
from nightfold.schemas.base import digest
from nightfold.schemas.errors import InvalidInputError, NotFoundError, missing_extra
from nightfold.schemas.memories import Kind, Memory
from nightfold.schemas.search import Hit

try:
    from langgraph.store.base import (
        BaseStore,
        GetOp,
        Item,
        ListNamespacesOp,
        MatchCondition,
        Op,
        PutOp,
        Result,
        SearchItem,
        SearchOp,
        TTLConfig,
        get_text_at_path,
        validate_op_namespace,
    )
except ImportError:
    raise missing_extra("The LangGraph store", "langgraph") from None

Namespace = tuple[str, ...]

SHARED_USER = "langgraph"
_MOST_HITS = 200
# Fields that hold an item's whole meaning, so that their name would only be noise in a search.
_PLAIN_FIELDS = {"text", "content", "memory", "data", "value", "fact"}


class NightfoldStore(BaseStore):
    """The label at `user_at` in a namespace is the Nightfold user: 0 for (user, "notes"), 1 for ("notes", user).

    Namespaces too short to have that label belong to the user "langgraph".
    `fields` are the paths in a value that a query is matched against; left out, all of it.
    `ttl` holds LangGraph's `default_ttl`, in minutes, and `refresh_on_read`.
    """

    supports_ttl = True

    def __init__(
        self, memory: AnyClient, *, user_at: int = 0, fields: Sequence[str] | None = None, ttl: TTLConfig | None = None
    ) -> None:
        if user_at < 0:
            raise InvalidInputError("user_at counts from the start of a namespace, so it cannot be negative.")
        self._memory = synchronous(memory)
        self._user_at = user_at
        self._fields = fields
        self.ttl_config = ttl

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [self._run(op) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _run(self, op: Op) -> Result:
        validate_op_namespace(op)
        if isinstance(op, GetOp):
            fact = self._fact(op.namespace, op.key)
            if fact and op.refresh_ttl:
                self._renew(fact)
            return Item(**_item_fields(fact)) if fact else None
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(op)
        if op.value is not None:
            self._put(op, op.value)
        elif fact := self._fact(op.namespace, op.key):
            with suppress(NotFoundError):
                self._memory.forget(fact.id, user_id=fact.user_id)
        return None

    def _owner(self, namespace: Namespace) -> str:
        return namespace[self._user_at] if len(namespace) > self._user_at else SHARED_USER

    def _owners(self, prefix: Namespace) -> list[str]:
        return [self._owner(prefix)] if len(prefix) > self._user_at else list(self._memory.users())

    def _fact(self, namespace: Namespace, key: str) -> Memory | None:
        try:
            return self._memory.get_by_key(digest("langgraph", namespace, key), user_id=self._owner(namespace))
        except NotFoundError:
            return None

    def _put(self, op: PutOp, given: Mapping[str, Any]) -> None:
        try:
            value = to_jsonable_python(dict(given))
        except PydanticSerializationError as error:
            raise InvalidInputError(f"A stored value must be JSON: {error}") from None
        key = digest("langgraph", op.namespace, op.key)
        paths = self._fields if op.index is None else op.index
        text = "" if paths is False else _text(value, paths).strip()
        metadata = {
            "langgraph_value": value,
            "langgraph_path": [_escaped(label) for label in (*op.namespace, op.key)],
            # A search can require only equal values, so each prefix of the namespace has a field.
            **{f"langgraph_{depth}": digest(op.namespace[:depth]) for depth in range(len(op.namespace) + 1) if text},
            "langgraph_id": key,
        }
        ttl = None if op.ttl is None else 60 * op.ttl
        metadata |= {"langgraph_ttl": ttl} if ttl else {}
        owner = self._owner(op.namespace)
        self._memory.remember(text or f"Item {op.key}", user_id=owner, key=key, metadata=metadata, ttl=ttl)

    def _renew(self, fact: Memory) -> None:
        if isinstance(ttl := fact.metadata.get("langgraph_ttl"), int | float):
            # Since it was read, it may have been deleted, or put again without a time to live.
            with suppress(NotFoundError, InvalidInputError):
                self._memory.update(fact.id, user_id=fact.user_id, ttl=ttl)

    def _under(self, prefix: Namespace, owners: Sequence[str]) -> Iterator[Memory]:
        for owner in owners:
            for fact in self._memory.memories(user_id=owner, kinds=[Kind.FACT]):
                if fact.key and "langgraph_path" in fact.metadata and _namespace(fact)[: len(prefix)] == prefix:
                    yield fact

    def _search(self, op: SearchOp) -> list[SearchItem]:
        prefix, wanted = tuple(op.namespace_prefix), op.offset + op.limit
        query, owners = (op.query or "").strip(), self._owners(prefix)
        where = {f"langgraph_{len(prefix)}": digest(prefix)}
        found: list[Memory] = []
        if query and not op.filter and 0 < wanted <= _MOST_HITS:
            found += _best_first(hit for owner in owners for hit in self._hits(query, owner, where, wanted))
        if len(found) < wanted:
            facts = [f for f in self._under(prefix, owners) if matches(f.metadata["langgraph_value"], op.filter or {})]
            if query and (op.filter or wanted > _MOST_HITS):
                found += _best_first(self._hits_among(query, facts, where))
            # As in LangGraph's own stores, items that the query did not rank follow without a score.
            ranked = {fact.key for fact in found}
            found += sorted((f for f in facts if f.key not in ranked), key=lambda f: f.valid_from, reverse=True)
        found = found[op.offset : wanted]
        for fact in found if op.refresh_ttl else ():
            self._renew(fact)
        return [SearchItem(**_item_fields(fact), score=fact.score if isinstance(fact, Hit) else None) for fact in found]

    def _hits(self, query: str, owner: str, where: Mapping[str, Any], limit: int) -> list[Hit]:
        # Counting these as recalls would warm the first page, and so shift the next.
        return self._memory.search(query, user_id=owner, kinds=[Kind.FACT], where=dict(where), limit=limit, track=False)

    def _hits_among(self, query: str, facts: Sequence[Memory], where: dict[str, str]) -> Iterator[Hit]:
        for owner in {fact.user_id for fact in facts}:
            keys = [fact.key for fact in facts if fact.user_id == owner]
            for start in range(0, len(keys), _MOST_HITS):
                yield from self._hits(
                    query, owner, {**where, "langgraph_id": keys[start : start + _MOST_HITS]}, _MOST_HITS
                )

    def _namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        conditions = op.match_conditions or ()
        prefix = next((tuple(c.path) for c in conditions if c.match_type == "prefix"), ())
        owners = self._owners(() if self._owner(prefix) == "*" else prefix)
        namespaces = {_namespace(fact) for fact in self._under((), owners)}
        fitting = {path[: op.max_depth] for path in namespaces if all(_fits(path, c) for c in conditions)}
        return sorted(fitting)[op.offset : op.offset + op.limit]


def _best_first(hits: Iterable[Hit]) -> list[Hit]:
    return sorted(hits, key=lambda hit: -hit.score)


def _escaped(label: str) -> str:
    """Labels and keys are ids. One that looks like a card number must not be redacted, or its item would be lost."""
    is_safe = "%" not in label and redact(label) == label
    return label if is_safe else "".join(f"%{byte:02X}" for byte in label.encode())


def _path(fact: Memory) -> Namespace:
    path = fact.metadata["langgraph_path"]
    return tuple(unquote(str(label)) for label in path) if isinstance(path, list) else ()


def _namespace(fact: Memory) -> Namespace:
    return _path(fact)[:-1]


def _item_fields(fact: Memory) -> dict[str, Any]:
    return {
        "namespace": _namespace(fact),
        "key": _path(fact)[-1],
        "value": fact.metadata["langgraph_value"],
        "created_at": fact.created_at,
        "updated_at": max(fact.created_at, fact.valid_from),
    }


def _fits(namespace: Namespace, condition: MatchCondition) -> bool:
    size = len(condition.path)
    part = namespace[:size] if condition.match_type == "prefix" else namespace[max(0, len(namespace) - size) :]
    return len(part) == size and all(want in ("*", label) for want, label in zip(condition.path, part, strict=True))


def _text(value: dict[str, Any], paths: Sequence[str] | None) -> str:
    if paths is None or "$" in paths:
        return _worded(value)
    return "\n".join(text for path in paths for text in get_text_at_path(value, path))


def _worded(value: object) -> str:
    """A value as words, which an encoder and a prompt both take better than JSON."""
    if isinstance(value, dict):
        return "; ".join(
            _worded(part) if name in _PLAIN_FIELDS else f"{name.replace('_', ' ')}: {_worded(part)}"
            for name, part in value.items()
            if part is not None
        )
    return ", ".join(map(_worded, value)) if isinstance(value, list) else str(value)
