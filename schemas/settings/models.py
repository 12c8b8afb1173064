"""Which models read text."""

from nightfold.schemas.settings.group import Group


class ModelSettings(Group):
    embedding_model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    """A model's name on the hub, or a folder."""
    rerank_model: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    """The cross-encoder behind `rerank=True`."""
