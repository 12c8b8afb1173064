"""The optional LLM extractor."""

from nightfold.schemas.settings.group import Group


class LlmSettings(Group):
    llm_url: str | None = None
    """An OpenAI-compatible base URL. Set, that model extracts the facts."""
