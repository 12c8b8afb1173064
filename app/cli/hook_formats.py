"""What Claude Code, Codex, Gemini CLI and Cursor send to a hook, and what each takes back."""

import json
import re
from pathlib import Path
from typing import Self

from pydantic import AliasChoices, BaseModel, Field

from nightfold.language.block_tags import strip_recalled
from nightfold.producers.importers.transcripts import last_reply, words_in
from nightfold.schemas.base import parse
from nightfold.schemas.errors import InvalidInputError

_BARE_COMMAND = re.compile(r"/[\w:-]+")
_GEMINIS_SILENCE = "[no response text]"


class HookCall(BaseModel):
    hook_event_name: str | None = None
    session_id: str | None = Field(None, validation_alias=AliasChoices("session_id", "conversation_id"))
    turn_id: str | None = Field(None, validation_alias=AliasChoices("prompt_id", "turn_id", "generation_id"))
    cwd: Path | None = None
    workspace_roots: list[Path] = []
    transcript_path: Path | None = None
    prompt: str | None = None
    source: str | None = None
    agent_id: str | None = None
    """Set inside a subagent, whose prompts the agent writes."""
    reply: str | None = Field(None, validation_alias=AliasChoices("last_assistant_message", "prompt_response", "text"))

    @classmethod
    def read(cls, sent: bytes) -> Self:
        try:
            # JavaScript may cut a text between the two halves of an emoji.
            fields = json.loads(json.dumps(json.loads(sent), ensure_ascii=False).encode(errors="replace"))
        except ValueError as error:
            raise InvalidInputError(f"A hook takes its host's JSON on standard input ({error}).") from None
        return parse(cls, fields, "The hook's input")

    @property
    def folder(self) -> Path:
        return self.cwd or next(iter(self.workspace_roots), None) or Path.cwd()

    @property
    def takes_context(self) -> bool:
        """Cursor takes it only at the start of a session."""
        return self.hook_event_name != "beforeSubmitPrompt"

    def typed(self) -> str:
        """The user's own words. Hosts send their notices as prompts too."""
        if self.agent_id or self.source not in (None, "user", "sdk"):
            return ""
        words = words_in(strip_recalled(self.prompt or ""), by_user=True)
        return "" if _BARE_COMMAND.fullmatch(words) else words

    def reported(self) -> str:
        """The agent's last words. A transcript may lag behind, so it is read only if the host sends none."""
        reply = self.reply
        if "reply" not in self.model_fields_set and self.transcript_path:
            try:
                turn = last_reply(self.transcript_path.expanduser())
            except OSError as error:
                raise InvalidInputError(f"Cannot read the transcript {error.filename}: {error.strerror}.") from None
            reply = turn.text if turn else None
        return "" if reply in (None, _GEMINIS_SILENCE) else words_in(strip_recalled(reply or ""), by_user=False)

    def answer(self, block: str) -> str:
        match self.hook_event_name:
            case "beforeSubmitPrompt":
                return json.dumps({"continue": True})
            case "sessionStart" if block:
                return json.dumps({"additional_context": block})
            case "BeforeAgent" if block:
                return json.dumps({"hookSpecificOutput": {"hookEventName": "BeforeAgent", "additionalContext": block}})
        return block
