"""`graphmind sweep` as the papers' launchers use it: with a flag file, and their own tables."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from graphmind_jax.commands import sweep
from graphmind_jax.commands.flags import describe
from graphmind_jax.core.errors import GraphMindError

FLAG_FILES = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Experiment:
    """A grid, given by NAME.flags, and what to make of its results."""

    name: str
    present: sweep.Present
    draws: bool = False

    def run(self, argv: Sequence[str]) -> int:
        """Runs one command line and returns its exit status."""
        flag_file = FLAG_FILES / f"{self.name}.flags"
        if {"-h", "--help"}.intersection(argv):
            print(f"{flag_file.read_text(encoding='utf-8')}{describe(sweep.configs(argv))}")
            return 0
        try:
            sweep.launch(argv, self.name, self.present, self.draws, [f"--flagfile={flag_file}"])
        except (GraphMindError, OSError) as error:
            print(f"{self.name}: error:", " ".join(str(error).split()), file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            print(f"\n{self.name}: interrupted; the same command resumes", file=sys.stderr)
            return 130
        return 0


EXPERIMENT = Experiment("sweep", sweep.present)

if __name__ == "__main__":
    sys.exit(EXPERIMENT.run(sys.argv[1:]))
