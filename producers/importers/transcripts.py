"""What was said in a session of Claude Code or Codex, without their tool traffic and bookkeeping."""

import re
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, NamedTuple

from nightfold.producers.importers.aliases import field_named, object_in
from nightfold.producers.importers.json_stream import Value, json_lines

_CLAUDE_BOOKKEEPING = ("file-history-snapshot", "queue-operation")
_CLAUDE_NOT_SAID = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage", "isVisibleInTranscriptOnly")
_CODEX_ROWS = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
_TEXT_PARTS = ("text", "input_text", "output_text")
# Both send their own notes under the user's role, in tags.
_HOST_TAG = re.compile(
    r"<(system-reminder|(?:local-)?command-\w+|bash-\w+|ide_\w+|task-notification|user-prompt-submit-hook|"
    r"teammate-message)\b[^<>]*>.*?(?:</\1>|\Z)",
    re.DOTALL,
)
_HOST_PART = re.compile(
    r"<(\w+[_-][\w-]+|skill|subagents)\b[^<>]*>.*</\1>|</?image\b[^<>]*>|# AGENTS\.md instructions\b.*|"
    r"\[Request interrupted by user[^\]]*\]",
    re.DOTALL,
)
# A hook's input does not mark these, and neither does Codex's transcript.
_HOST_OPENING = re.compile(
    r"\[(?:SYSTEM NOTIFICATION|MESSAGE FROM NON-USER SOURCE|Cross-session idle notice)|Stop hook feedback:|"
    r"Another Claude session sent a message[^\n:]*:\s*[\n<]|<(?:cross-session|agent)-message\b|"
    r"This session is being continued from a previous conversation|Your claude\.ai usage limit has reset|"
    r"Warning: (?:apply_patch was requested via|The maximum number of unified exec|Your account was flagged for)"
)
# Codex puts open and attached files above the request, and Gemini CLI puts those that it names below.
_FILES = re.compile(
    r"\A.*## My request for Codex:|\A(?=#+ [^\n]*:\n|## (?:Referenced|Prior|My)|<\w+-).*^## My request:|"
    r"--- Content from referenced files ---.*?(?:--- End of content ---|\Z)",
    re.DOTALL | re.MULTILINE,
)
_CITATIONS = re.compile(r"<oai-mem-citation>.*?(?:</oai-mem-citation>|\Z)", re.DOTALL)
_WORKTREE = re.compile(r"[/\\]\.claude[/\\]worktrees[/\\].*")


class Turn(NamedTuple):
    role: Literal["user", "assistant"]
    text: str
    session_id: str | None
    project: str | None
    """The last folder of the working directory."""
    timestamp: object
    """As the file spells it."""
    id: str | None
    """Codex gives none."""


class Transcript:
    """Reads one file's records, in order: the first ones say where the later ones were said."""

    def __init__(self) -> None:
        self._is_certain = False
        self._is_delegated = False
        self._session_id: str | None = None
        self._folder: PureWindowsPath | None = None

    def takes(self, record: dict[str, Any]) -> bool:
        """Every release adds kinds of bookkeeping, so once a file is known for a transcript, all its rows count."""
        if "type" not in record:
            return False
        is_claudes = "sessionId" in record and ("parentUuid" in record or "role" in object_in(record, "message"))
        self._is_certain |= is_claudes or (record["type"] in _CODEX_ROWS and bool(object_in(record, "payload")))
        wordless = ("sessionId" in record or "leafUuid" in record) and "content" not in map(field_named, record)
        return self._is_certain or wordless or record["type"] in _CLAUDE_BOOKKEEPING

    def turn(self, record: dict[str, Any]) -> Turn | None:
        message = self._codex_message(record) if "payload" in record else self._claude_message(record)
        role = message.get("role")
        if role not in ("user", "assistant") or not (text := words_in(message.get("content"), role == "user")):
            return None
        project = self._folder.name if self._folder else None
        return Turn(role, text, self._session_id, project or None, record.get("timestamp"), record.get("uuid"))

    def _claude_message(self, record: dict[str, Any]) -> dict[str, Any]:
        self._note_place(record.get("sessionId"), record.get("cwd"))
        message, attachment = object_in(record, "message"), object_in(record, "attachment")
        # What is typed while the agent works arrives as an attachment.
        if attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
            record, message = record | attachment, {"role": "user", "content": attachment.get("prompt")}
        is_typed = (
            object_in(record, "origin").get("kind", "human") == "human" and record.get("promptSource") != "system"
        )
        is_relayed = message.get("role") == "user" and not is_typed
        is_hosts = any(map(record.get, _CLAUDE_NOT_SAID)) or message.get("model") == "<synthetic>"
        return {} if is_hosts or is_relayed else message

    def _codex_message(self, record: dict[str, Any]) -> dict[str, Any]:
        """An `event_msg` only repeats a `response_item` for the screen."""
        payload, kind = object_in(record, "payload"), record.get("type")
        if kind == "session_meta":
            self._note_place(payload.get("id"), payload.get("cwd"))
            self._is_delegated = "subagent" in object_in(payload, "source")
        elif kind == "turn_context":
            self._note_place(None, payload.get("cwd"))
        is_said = kind == "response_item" and payload.get("type") == "message" and not self._is_delegated
        return payload if is_said else {}

    def _note_place(self, session_id: object, folder: object) -> None:
        """An agent that steps into a subfolder or a worktree is still in the same project."""
        if isinstance(session_id, str) and session_id != self._session_id:
            self._session_id, self._folder = session_id, None
        # A Windows path takes either kind of slash.
        if isinstance(folder, str) and not (self._folder and PureWindowsPath(folder).is_relative_to(self._folder)):
            self._folder = PureWindowsPath(_WORKTREE.sub("", folder))


def last_reply(path: Path) -> Turn | None:
    """The assistant's last words, unless the user has spoken since. A broken line may be one that is being written."""
    transcript, last = Transcript(), None
    with path.open(encoding="utf-8", errors="replace") as lines:
        for value in json_lines(lines):
            if isinstance(value, Value) and isinstance(value.data, dict):
                last = transcript.turn(value.data) or last
    return last if last and last.role == "assistant" else None


def words_in(content: object, by_user: bool) -> str:
    """A message's text without what its host added."""
    parts = content if isinstance(content, list) else [content]
    found = (part.get("text") if isinstance(part, dict) and part.get("type") in _TEXT_PARTS else part for part in parts)
    texts = [text.strip() for text in found if isinstance(text, str)]
    if by_user:
        texts = [_FILES.sub("", _HOST_TAG.sub("", text).strip()).strip() for text in texts]
        texts = [text for text in texts if not (_HOST_PART.fullmatch(text) or _HOST_OPENING.match(text))]
    else:
        texts = [_CITATIONS.sub("", text).strip() for text in texts]
    return "\n".join(filter(None, texts))
