"""The command groups that the other modules add to."""

import sys
from typing import Any

import typer
from typer.core import TyperGroup


class _FailingOpen(TyperGroup):
    """Exits with 0 on any error: on status 2, an agent's host drops the prompt or keeps the agent running."""

    ignore_unknown_options = True

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            if isinstance(error, typer.Exit) or ctx.invoked_subcommand == "apply":
                raise
            print(f"nightfold: {str(error) or repr(error)}", file=sys.stderr)
            return None


def _group(description: str, completion: bool = False, cls: type[TyperGroup] | None = None) -> typer.Typer:
    return typer.Typer(
        cls=cls,
        help=description,
        no_args_is_help=True,
        add_completion=completion,
        # Its tracebacks show local variables, which hold conversations and keys.
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


START, WRITE, READ, TIDY, RUN, OPERATE = "Start", "Write", "Read", "Consolidate", "Run", "Operate"

app = _group("Long-term memory for AI agents. Try `nightfold demo`.", completion=True)
working = _group("A conversation's named JSON values.")
hooks = _group("Memory for a coding agent. Each hook takes its host's JSON on standard input.", cls=_FailingOpen)
keys = _group("API keys for the HTTP service.")
dead_letters = _group("Records that were set aside.")

app.add_typer(working, name="working", rich_help_panel=WRITE)
app.add_typer(hooks, name="hook", rich_help_panel=RUN)
app.add_typer(keys, name="keys", rich_help_panel=OPERATE)
app.add_typer(dead_letters, name="dead-letters", rich_help_panel=OPERATE)
