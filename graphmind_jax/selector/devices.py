"""The devices that training runs on, from one CPU to the accelerators of several hosts."""

from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.selector.config import DeviceConfig

AXIS = "data"


def keep_compilations(cache: Path) -> None:
    """Turns on JAX's persistent compilation cache, unless the user has set up their own."""
    if not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", str(cache / "jax"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)


def open_mesh(config: DeviceConfig) -> Mesh:
    """A data-parallel mesh. With a coordinator, it must come before any other use of JAX."""
    if config.coordinator and not jax.distributed.is_initialized():
        local = config.coordinator.startswith(("127.", "localhost:", "[::1]:"))
        jax.distributed.initialize(
            config.coordinator,
            config.num_processes,
            config.process_id,
            cluster_detection_method="deactivate",  # The flags say it all.
            coordinator_bind_address=config.coordinator if local else None,
        )
    devices = jax.devices()
    if config.devices and config.devices > len(devices):
        raise GraphMindError(f"--devices={config.devices}, but JAX finds {len(devices)}")
    return Mesh(np.array(devices[: config.devices]), (AXIS,))


def place(tree: Any, mesh: Mesh, spec: PartitionSpec | None = None) -> Any:
    """Puts arrays that every process holds whole on the mesh; replicated, without `spec`."""
    sharding = NamedSharding(mesh, spec or PartitionSpec())

    def put(leaf: Any) -> jax.Array:
        whole = np.asarray(leaf)
        return jax.make_array_from_callback(whole.shape, sharding, lambda index: whole[index])

    return jax.tree.map(put, tree)


def local(tree: Any) -> Any:
    """This process's copy of replicated arrays, on one of its devices."""
    return jax.tree.map(lambda leaf: leaf.addressable_data(0), tree)


def agree(value: float) -> float:
    """Process 0's value, so that all processes take the same decision."""
    if jax.process_count() == 1:
        return float(np.float32(value))
    return float(multihost_utils.broadcast_one_to_all(np.float32(value)))
