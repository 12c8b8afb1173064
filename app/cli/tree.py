"""The command groups that the other modules add to."""

import typer


def _group(description: str, completion: bool = False) -> typer.Typer:
    return typer.Typer(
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
keys = _group("API keys for the HTTP service.")
dead_letters = _group("Records that were set aside.")

app.add_typer(working, name="working", rich_help_panel=WRITE)
app.add_typer(keys, name="keys", rich_help_panel=OPERATE)
app.add_typer(dead_letters, name="dead-letters", rich_help_panel=OPERATE)
