"""What an evaluator asks to be given."""

from arimaa._base import checks


def takes_boards(evaluate: object) -> bool:
    """Whether it asks for Boards with their history, in the place of observations."""
    inputs = getattr(evaluate, "inputs", None)
    # Models of other libraries have an attribute of this name that is no text.
    return isinstance(inputs, str) and (
        checks.choice("an evaluator's inputs", inputs, "boards", "observations") == "boards"
    )
