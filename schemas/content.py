"""Reads the content parts of OpenAI, Anthropic and LangChain messages."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

_TEXT = {"text", "input_text", "output_text", "refusal"}
_THOUGHT = {"thinking", "redacted_thinking", "reasoning"}
_MEDIA = {"image", "image_url", "input_image", "audio", "input_audio"}
_FILES = {"document", "file", "input_file"}
_CALL = {"tool_use", "server_tool_use", "tool_call", "function_call", "function", "custom"}


@dataclass
class Parts:
    speech: list[str] = field(default_factory=list)
    """What the speaker said. Only this can become a fact."""
    other: list[str] = field(default_factory=list)
    """Tool calls and results, documents, and the addresses of media, which are kept and never fetched."""
    inline_media: list[str] = field(default_factory=list)
    """Base64."""


def read_content(content: object) -> Parts:
    parts = Parts()
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, Mapping):
            _read_part(part, parts)
        elif part is not None:
            parts.speech.append(str(part))
    return parts


def _read_part(part: Mapping[str, Any], parts: Parts) -> None:
    kind = str(part.get("type", "text"))
    if kind in _TEXT:
        parts.speech.append(str(part.get("text") or part.get("refusal") or ""))
    elif kind in _MEDIA:
        _read_media(part, kind, parts)
    elif kind in _CALL:
        call = _inner(part, "function", "custom")
        arguments = call.get("arguments") or call.get("input") or call.get("args") or ""
        parts.other.append(f"[tool call: {call.get('name', '')} {_shown(arguments)}]")
    elif kind not in _THOUGHT:
        _read_result(part, kind, parts)


def _read_result(part: Mapping[str, Any], kind: str, parts: Parts) -> None:
    """A tool's result, a document, or a part that is new to us: whatever text it has is kept, but is not speech."""
    source = _inner(part, "source", "file")
    bodies = part.get("content"), part.get("output"), part.get("text")
    plain_file = source.get("data") if source.get("type") == "text" else None
    body = next((body for body in bodies if body not in (None, "", [])), plain_file)
    inner = read_content(body if _is_content(body) else _shown(body))
    name = source.get("filename") or part.get("title") or source.get("url")
    parts.other += inner.speech + inner.other or [f"[{kind}: {name}]" if name else f"[{kind}]"]
    parts.inline_media += inner.inline_media


def _is_content(body: object) -> bool:
    """Whether a tool gave text or content parts, and not data of its own, which may have a `type` too."""
    if isinstance(body, list):
        return all(map(_is_content, body))
    if not isinstance(body, Mapping):
        return body is None or isinstance(body, str)
    kind = str(body.get("type"))
    return kind in _TEXT | _MEDIA | _FILES or kind.endswith("_result")


def _shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _read_media(part: Mapping[str, Any], kind: str, parts: Parts) -> None:
    source = _inner(part, "image_url", "input_audio", "source")
    url = str(source.get("url") or source.get("image_url") or "")
    if url.startswith("data:"):
        parts.inline_media.append(url.partition(",")[2])
    elif data := source.get("data") or source.get("base64"):
        parts.inline_media.append(str(data))
    else:
        parts.other.append(f"[{'audio' if 'audio' in kind else 'image'}: {url or source.get('file_id', '')}]")


def _inner(part: Mapping[str, Any], *names: str) -> Mapping[str, Any]:
    return next((part[name] for name in names if isinstance(part.get(name), Mapping)), part)
