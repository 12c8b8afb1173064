"""The block that an adapter puts before the model."""

from nightfold.client import Client

_MOST_BYTES_PER_CHARACTER = 4


def briefing(
    memory: Client, asked: str, *, user_id: str, project: str | None, max_tokens: int = 800, track: bool = True
) -> str:
    """What is remembered that bears on the user's request, however long or short that is."""
    query = _shortened(asked.strip(), memory.settings.max_query_bytes // _MOST_BYTES_PER_CHARACTER) or "the user"
    return memory.context(query, user_id=user_id, project=project, max_tokens=max_tokens, track=track).text


def _shortened(request: str, longest: int) -> str:
    """Around a pasted document, the question stands at the start or the end."""
    half = longest // 2 - 1
    return request if len(request) <= longest else f"{request[:half]} {request[-half:]}"
