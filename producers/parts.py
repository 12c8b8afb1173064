"""Rewrites the content parts of Gemini, Bedrock, Vercel's AI SDK, pydantic-ai and LlamaIndex as an event holds them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic.alias_generators import to_snake

Part = dict[str, Any]

_GEMINI_FIELDS = {"thought", "function_call", "function_response", "inline_data", "file_data", "code_execution_result"}
# pydantic writes bytes in the URL-safe alphabet.
_FROM_URL_SAFE = str.maketrans("-_", "+/")
_VERCEL_NOTES = ("step-start", "source", "data-", "reasoning-", "redacted-reasoning", "tool-approval-")


def common_parts(parts: Iterable[object]) -> list[str | Part]:
    """Of parts as JSON values. Thoughts and bookkeeping are left out."""
    return [common for part in parts if part is not None for common in _common(part)]


def tool_call(name: object, arguments: object) -> Part:
    return {"type": "tool_call", "name": name, "arguments": arguments}


def tool_result(result: object) -> Part:
    return {"type": "tool_result", "content": result}


def _common(part: object) -> Iterable[str | Part]:
    if not isinstance(part, dict):
        return [str(part)]
    if "type" in part:
        return _vercel(part)
    if "kind" in part:
        return _pydantic_ai(part)
    if "block_type" in part:
        return _llama_index(part)
    fields = _snake_case(part)
    if call := _snake_case(fields.get("tool_use")):
        return [tool_call(call.get("name"), call.get("input"))]
    if result := _snake_case(fields.get("tool_result")):
        blocks = result.get("content")
        return [tool_result(_bedrock_block(block)) for block in (blocks if isinstance(blocks, list) else [blocks])]
    return _gemini(fields) if fields.keys() & _GEMINI_FIELDS else [part]


def _bedrock_block(block: object) -> object:
    """Of a tool's result: its text or data, and no file's bytes."""
    return block.get("text", block.get("json")) if isinstance(block, dict) else block


def _gemini(part: Part) -> Iterator[str | Part]:
    if part.get("thought"):
        return
    if "text" in part:
        yield str(part["text"])
    if call := _snake_case(part.get("function_call")):
        yield tool_call(call.get("name"), call.get("args"))
    if result := _snake_case(part.get("function_response") or part.get("code_execution_result")):
        yield tool_result(result.get("response", result.get("output")))
    if file := _snake_case(part.get("inline_data") or part.get("file_data")):
        yield _file(file.get("mime_type"), file.get("file_uri") or file.get("data"))


def _vercel(part: Part) -> Iterator[Part]:
    """A part that is not Vercel's own passes as it is."""
    kind = str(part["type"])
    if kind.startswith(_VERCEL_NOTES):
        return
    if kind.startswith("tool-") or kind == "dynamic-tool":
        use = _snake_case(part.get("toolInvocation") or part)
        if kind != "tool-result":
            yield tool_call(use.get("tool_name", kind.removeprefix("tool-")), use.get("input", use.get("args")))
        if (result := use.get("output", use.get("result", use.get("error_text")))) is not None:
            is_wrapped = kind == "tool-result" and isinstance(result, dict) and {"type", "value"} <= result.keys()
            yield tool_result(result["value"] if is_wrapped else result)
    elif kind == "image" and isinstance(part.get("image"), str):
        yield _file("image/", part["image"])
    elif kind == "file" and (media_type := part.get("mediaType") or part.get("mimeType")):
        yield _file(media_type, part.get("url") or part.get("data"), part.get("filename"))
    else:
        yield part


def _pydantic_ai(part: Part) -> Iterator[str | Part]:
    kind = str(part["kind"])
    if kind == "text-content":
        yield str(part.get("content") or "")
    elif kind == "binary":
        yield _file(part.get("media_type"), part.get("data"))
    elif kind.endswith("-url"):
        yield _file(kind.replace("-url", "/"), part.get("url"))
    elif "text" in part:
        yield part


def _llama_index(block: Part) -> Iterator[str | Part]:
    kind = block["block_type"]
    if kind == "text":
        yield str(block.get("text") or "")
    elif kind == "tool_call":
        yield tool_call(block.get("tool_name"), block.get("tool_kwargs"))
    elif kind in ("image", "audio") and (source := block.get(kind) or block.get("url")):
        yield _file(f"{kind}/", source)
    elif kind in ("image", "audio", "video", "document", "citable"):
        yield {"type": "file", "filename": block.get("title") or block.get("url") or block.get("path") or kind}


def _file(media_type: object, source: object, name: object = None) -> Part:
    """`source` is an address or Base64. Only the bytes of pictures and recordings are kept."""
    medium, source = str(media_type).partition("/")[0], str(source or "")
    if medium in ("image", "audio"):
        return {"type": medium} | ({"url": source} if ":" in source else {"data": source.translate(_FROM_URL_SAFE)})
    return {"type": "file", "filename": name or (source if "://" in source else media_type)}


def _snake_case(fields: object) -> Part:
    """An SDK's objects name every field, set or not, and the same fields come in camel case over the wire."""
    items = fields.items() if isinstance(fields, Mapping) else ()
    return {to_snake(name): value for name, value in items if value is not None}
