"""What our child processes share."""

import os
import sys


def child_environment() -> dict[str, str]:
    """Ours, with our import path, so that a child finds the package even if it is not installed."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
