"""Searches, and the parts of a block for the prompt."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from nightfold.engine.backends import Backends
from nightfold.engine.pipeline import Pipeline
from nightfold.language.media.file_types import PICTURE_TYPES, media_type
from nightfold.language.priority import searching
from nightfold.schemas.base import Scope
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.search import ContextParts, ContextRequest, Hit, SearchRequest

if TYPE_CHECKING:
    from nightfold.language.encoders.base import Vectors


class Recall:
    def __init__(self, backends: Backends, pipeline: Pipeline) -> None:
        self._backends, self._pipeline, self._settings = backends, pipeline, backends.settings

    def search(self, tenant: str, request: SearchRequest, image: bytes | None = None) -> list[Hit]:
        self._check_query(request)
        self._settings.check("max_hits", request.limit, "limit")
        with searching():
            hits = self._backends.searcher.search(tenant, request, self._image_vector(request.query, image))
        if request.track:
            for user_id in request.user_ids:
                self.recalled(Scope(tenant, user_id), [hit.id for hit in hits if hit.user_id == user_id])
        return hits

    def context_parts(self, tenant: str, request: ContextRequest) -> ContextParts:
        self._check_query(request)
        self._pipeline.recent.let_catch_up(scope := Scope(tenant, request.user_ids[0]))
        pending = self._pipeline.recent.unapplied(scope, request.session_id)
        with searching():
            return self._backends.searcher.context_parts(tenant, request, pending)

    def recalled(self, scope: Scope, memory_ids: Sequence[str]) -> None:
        """Count these as used. Best effort: it never delays or fails."""
        if memory_ids:
            self._pipeline.recalls.add(scope, memory_ids)

    def has_model(self) -> bool:
        """Whether a query can be encoded without a download. A model that is still being compiled is in a draft."""
        from nightfold.language.encoders.compiled import GRAPH

        graphs = self._settings.model_folder.glob(f"*/{GRAPH}")
        return bool(self._settings.embedding_url) or any(graph.parent.suffix != ".draft" for graph in graphs)

    def _check_query(self, request: SearchRequest | ContextRequest) -> None:
        self._settings.check("max_query_bytes", len(request.query.encode()), "The query")
        self._settings.check_metadata(request.where)
        for user_id in request.user_ids:
            self._settings.check_ids(user_id=user_id)

    def _image_vector(self, query: str, image: bytes | None) -> "Vectors | None":
        if image is not None:
            self._settings.check("max_attachment_bytes", len(image), "The picture")
            if not (media_type(image) or "").startswith("image/"):
                raise InvalidInputError(f"image: is not a picture that Nightfold reads. Send {PICTURE_TYPES}.")
            self._backends.editions.check_image_model(self._backends.media_models.image_model)
            return self._backends.media_models.image_vector(image)
        # Only a store that holds pictures pays for asking whether their model reads text too.
        return self._backends.media_models.text_vector(query) if self._backends.editions.holds_pictures else None
