"""What the user sees while waiting: a bar on a terminal, an occasional line in a log."""

import io
import sys
import time
from typing import Any

from tqdm import tqdm

_SECONDS_BETWEEN_LINES = 20
_FORMAT = "{desc}: {n_fmt}/{total_fmt} |{bar:16}| {elapsed} so far, {remaining} left{postfix}"
_ERASE = "\x1b[K"  # The rest of the line, which an older bar may have filled.


def say(message: str) -> None:
    """Prints a line without breaking a progress bar."""
    tqdm.write(message, file=sys.stderr)


class Bar(tqdm):
    """Only the newest one that is open shows, since the older ones wait for its work."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        self._made = self._printed = time.monotonic()
        self._logged = not sys.stderr.isatty()
        form = _FORMAT if arguments or settings.get("total") else "{desc}"
        settings["bar_format"] = form.replace(" |{bar:16}|", ",") if self._logged else form + _ERASE
        settings["file"] = io.StringIO() if self._logged else sys.stderr
        super().__init__(*arguments, **settings | {"position": 0})

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if any(getattr(bar, "_made", 0) > self._made for bar in self._instances):
            self._printed = time.monotonic()
        elif not self._logged:
            return super().display(msg, pos)
        elif msg is None and time.monotonic() - self._printed >= _SECONDS_BETWEEN_LINES:
            self._printed = time.monotonic()
            say(str(self))
        return False


class Progress(Bar):
    """Counts items. `done` of them were finished before this process began."""

    def __init__(self, label: str, total: int, done: int = 0) -> None:
        # No smoothing: concurrent problems end in bursts.
        super().__init__(desc=label, total=total, initial=done, smoothing=0, miniters=0)

    def show(self, finished: int, status: str) -> None:
        self.set_postfix_str(status, refresh=False)
        self.update(self.initial + finished - self.n)
