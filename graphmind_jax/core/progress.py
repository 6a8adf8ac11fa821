"""What the user sees while waiting: a bar on a terminal, an occasional line in a log."""

import sys
import time

from tqdm import tqdm

_SECONDS_BETWEEN_LINES = 20
_FORMAT = "{desc}: {n}/{total} |{bar:16}| {elapsed} so far, {remaining} left{postfix}"


def say(message: str) -> None:
    """Prints a line without breaking a progress bar."""
    tqdm.write(message, file=sys.stderr)


class Progress:
    """Counts items. `done` of them were finished before this process began."""

    def __init__(self, label: str, total: int, done: int = 0) -> None:
        self._label, self._total, self._initial = label, total, done
        self._started = self._printed = time.monotonic()
        self._bar = None
        if sys.stderr.isatty():
            # No smoothing: concurrent problems end in bursts.
            self._bar = tqdm(
                desc=label, total=total, initial=done, smoothing=0, miniters=0, bar_format=_FORMAT
            )

    def show(self, finished: int, status: str) -> None:
        done, now = self._initial + finished, time.monotonic()
        if self._bar is not None:
            self._bar.set_postfix_str(status, refresh=False)
            self._bar.update(done - self._bar.n)
        elif now - self._printed >= _SECONDS_BETWEEN_LINES:
            self._printed = now
            line = tqdm.format_meter(
                done,
                self._total,
                now - self._started,
                prefix=self._label,
                bar_format=_FORMAT.replace(" |{bar:16}|", ","),
                postfix=status,
                initial=self._initial,
            )
            say(line)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
