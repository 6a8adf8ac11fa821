"""The one exception that users are meant to read."""


class GraphMindError(Exception):
    """A failure that the user can mend. The message is one line and names the cause."""
