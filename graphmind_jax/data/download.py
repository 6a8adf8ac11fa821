"""Fetching a benchmark's files into the cache, once."""

from pathlib import Path

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.core.files import atomic, cache_root
from graphmind_jax.data.config import DataConfig
from graphmind_jax.data.decoding import MAX_FILE_BYTES, read_text
from graphmind_jax.data.formats import SUFFIXES, read_records
from graphmind_jax.data.sources import addresses

LAYOUT = 1  # Of the cache folder. Raise it when an address comes to give other content.
TIMEOUT_SECONDS = (5.0, 20.0)  # To connect, and between bytes.

# Between them, these mark a record or a header in every published file.
_MARKS = ("question", "input", "problem", "sQuestion", "pre_text", "story", "answer")


def download(config: DataConfig, split: str) -> list[Path]:
    """The data files of a split, fetched if the cache lacks them; none if it is not published."""
    folder = cache_root(config.cache_dir) / "datasets" / f"v{LAYOUT}" / config.dataset
    files = addresses(config, split)
    for name, address in files.items():
        if not (folder / name).is_file():
            source, via = address, ""
            if config.data_mirror:  # It may hold a password, so no message repeats it.
                source = f"{config.data_mirror.rstrip('/')}/{address.removeprefix('https://')}"
                via = " from --data_mirror"
            try:
                _fetch(source, folder / name, f"{config.dataset}/{name}")
            except GraphMindError as error:
                raise GraphMindError(
                    f"cannot download {address}{via} ({error}): get the data another way, then "
                    f"pass --data=FILE_OR_FOLDER or save this file as {folder / name}"
                ) from None
    wanted = (name for name in files if split == "train" or not name.endswith("/train.tsv"))
    return sorted(folder / name for name in wanted if name.endswith(SUFFIXES))


def _fetch(address: str, path: Path, label: str) -> None:
    import requests
    from tqdm import tqdm

    try:
        with requests.get(address, stream=True, timeout=TIMEOUT_SECONDS) as response:
            if not response.ok:
                raise GraphMindError(f"HTTP {response.status_code}")
            length = response.headers.get("Content-Length", "")
            exact = length.isdigit() and "Content-Encoding" not in response.headers
            size = int(length) if exact else None
            bar = tqdm(desc=label, total=size, unit="B", unit_scale=True)
            with bar, atomic(path) as scratch:
                with scratch.open("wb") as file:
                    for chunk in response.iter_content(2**16):
                        bar.update(file.write(chunk))
                        if file.tell() > MAX_FILE_BYTES:
                            raise GraphMindError("the file is too large")
                _check(scratch)
    except requests.Timeout:
        raise GraphMindError("timed out") from None
    except requests.exceptions.ChunkedEncodingError:
        raise GraphMindError("the transfer broke off") from None
    except requests.ConnectionError:
        raise GraphMindError("no connection") from None
    except requests.RequestException as error:
        raise GraphMindError(type(error).__name__) from None


def _check(path: Path) -> None:
    """Keeps a proxy's login page or a torn file out of the cache."""
    try:
        if path.suffix in SUFFIXES:
            sound = sum(any(map(each.has, _MARKS)) for each in read_records(path, _MARKS, None)) > 0
        else:
            sound = not read_text(path).lstrip().startswith("<")
    except GraphMindError:
        sound = False
    if not sound:
        raise GraphMindError("what arrived is not the data")
