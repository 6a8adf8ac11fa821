"""The exceptions that users are meant to read."""


class GraphMindError(Exception):
    """A failure that the user can fix. The message is one line and names the cause."""


class FolderTaken(GraphMindError):
    """A folder holds work that was begun with other flags or data."""
