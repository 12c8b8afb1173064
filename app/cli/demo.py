"""The command that shows the main job."""

from nightfold.cli.session import Session, command
from nightfold.cli.tree import START, app


@command(app, "demo", panel=START, example="demo --data ./demo-data", without="url tenant json")
def demo(session: Session) -> None:
    """Watch six weeks of conversation become memory. With --data, keep the result."""
    from nightfold.cli.tour import give_tour

    give_tour(session.data)
