"""What our own processes share."""

import gc
import os
import sys


def cores(physical: bool = False) -> int:
    """Those that this process may use, within a container's quota."""
    import joblib

    return joblib.cpu_count(only_physical_cores=physical)


def collect_rarely() -> None:
    """At the default of 700 objects, looking for cycles takes about a tenth of a busy process."""
    gc.set_threshold(20_000)


def child_environment() -> dict[str, str]:
    """Ours, with our import path, so that a child finds the package even if it is not installed."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
