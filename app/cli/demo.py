"""The `demo` command."""

from nightfold.cli.groups import START, app
from nightfold.cli.session import Session, command


@command(app, "demo", panel=START, example="demo --data ./demo-data", without="url tenant json")
def demo(session: Session) -> None:
    """Watch six weeks of conversation become memory. With --data, keep the result."""
    from nightfold.cli.demo_steps import run_demo

    run_demo(session.data)
