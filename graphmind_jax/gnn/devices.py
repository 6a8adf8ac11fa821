"""The devices that training runs on, from one CPU to the accelerators of several hosts."""

import contextlib
import functools
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.gnn.config import DeviceConfig

AXIS = "data"
_BLOCK_BYTES = 1024

_max = jax.jit(jax.numpy.max)


def keep_compilations(cache: Path) -> None:
    """Turns on JAX's persistent compilation cache, unless the user has set up their own."""
    if not jax.config.values["jax_compilation_cache_dir"]:
        # Absolute, since JAX keeps it for the life of the process, whose directory may change.
        jax.config.update("jax_compilation_cache_dir", str(cache.absolute() / "jax"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
        warnings.filterwarnings("ignore", "Error writing persistent compilation")  # It costs time.
        # A full disk cuts an entry at the end of a block, and JAX would never replace it.
        for entry in (cache / "jax").glob("*-cache"):
            with contextlib.suppress(OSError):
                if entry.stat().st_size % _BLOCK_BYTES == 0:
                    entry.unlink()


def jit(function: Callable[..., Any], **options: Any) -> Any:
    """`jax.jit` for serving: float32 products stay so, unless the user has set a precision.

    A ranking must not depend on the device. Training takes JAX's default, under which a TPU rounds
    a product's operands to bfloat16, and a GPU to TensorFloat-32.
    """

    @functools.wraps(function)
    def precisely(*arguments: Any, **keywords: Any) -> Any:
        chosen = jax.config.values["jax_default_matmul_precision"]
        with jax.default_matmul_precision(chosen or "highest"):
            return function(*arguments, **keywords)

    return jax.jit(precisely, **options)


def open_mesh(config: DeviceConfig) -> Mesh:
    """A data-parallel mesh. With a coordinator, it must come before any other use of JAX."""
    if config.coordinator and not jax.distributed.is_initialized():
        _join(config)
    devices = jax.devices()
    if config.devices and config.devices > len(devices):
        raise GraphMindError(f"--devices={config.devices}, but JAX finds {len(devices)}")
    return Mesh(np.array(devices[: config.devices]), (AXIS,))


def leads() -> bool:
    """Whether this is process 0, which alone logs and exports."""
    return jax.process_index() == 0


def place(tree: Any, mesh: Mesh, spec: PartitionSpec | None = None) -> Any:
    """Puts arrays that every process holds whole on the mesh; replicated, without `spec`."""
    sharding = NamedSharding(mesh, spec or PartitionSpec())

    def put(leaf: Any) -> jax.Array:
        whole = np.asarray(leaf)
        return jax.make_array_from_callback(whole.shape, sharding, lambda index: whole[index])

    with jax.transfer_guard_host_to_device("allow"):  # An intended transfer, like `jax.device_put`.
        return jax.tree.map(put, tree)


def own_shards(mesh: Mesh) -> list[int]:
    """The places in the mesh of this process's devices."""
    return [at for at, each in enumerate(mesh.devices.flat) if each in mesh.local_devices]


def place_shards(tree: Any, mesh: Mesh) -> Any:
    """Arrays [steps, `own_shards`, ...], as this process's part of arrays over the whole mesh."""
    sharding = NamedSharding(mesh, PartitionSpec(None, AXIS))

    def put(leaf: np.ndarray) -> jax.Array:
        shape = (len(leaf), mesh.size, *leaf.shape[2:])
        return jax.make_array_from_process_local_data(sharding, leaf, shape)

    with jax.transfer_guard_host_to_device("allow"):
        return jax.tree.map(put, tree)


def local(tree: Any) -> Any:
    """This process's copy of replicated arrays, on one of its devices."""
    return jax.tree.map(lambda leaf: leaf.addressable_data(0), tree)


def gather(value: float) -> np.ndarray:
    """Every process's value, in float32, so that all of them can take the same decision."""
    if jax.process_count() == 1:
        return np.array([value], np.float32)
    return multihost_utils.process_allgather(np.float32(value))


def largest(value: int, mesh: Mesh) -> jax.Array:
    """The largest of every process's value, computed on the devices so that no host waits."""
    return _max(place(np.full(mesh.size, value, np.int32), mesh, PartitionSpec(AXIS)))


def _join(config: DeviceConfig) -> None:
    # That service would take SIGTERM for itself, and the loop would never hear of it.
    jax.config.update("jax_enable_preemption_service", False)
    if config.coordinator == "auto":
        try:
            jax.distributed.initialize()
        except ValueError as error:
            raise GraphMindError(
                f"--coordinator=auto finds no cluster ({error}): give --coordinator=HOST:PORT, "
                "--num_processes and --process_id"
            ) from None
        return
    local = str(config.coordinator).startswith(("127.", "localhost:", "[::1]:"))
    jax.distributed.initialize(
        config.coordinator,
        config.num_processes,
        config.process_id,
        cluster_detection_method="deactivate",  # The flags say it all.
        coordinator_bind_address=config.coordinator if local else None,
    )
