"""Any supported file in, records out."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.data.config import DataConfig
from graphmind_jax.data.decoding import MAX_RECORDS, read_bytes, read_text, unpacked
from graphmind_jax.data.json_files import json_records
from graphmind_jax.data.memory import InMemory
from graphmind_jax.data.record import Record, keyed
from graphmind_jax.data.tables import table_records

SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xml", ".parquet")

_JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*[\[{\]])')


def records_of(
    path: Path, names: Sequence[str], config: DataConfig, others: Sequence[str] = ()
) -> Iterator[Record]:
    """The records of one of the files that `config` names, or those that it holds."""
    if isinstance(config.data, InMemory):
        return config.data.records()
    return read_records(path, names, config.encoding, others)


def read_records(
    path: Path, names: Sequence[str], encoding: str | None, others: Sequence[str] = ()
) -> Iterator[Record]:
    """The records of a file. One of the fields `names` marks a header or a record."""
    suffix = unpacked(path).suffix.lower()
    if suffix == ".parquet":
        return limited(_parquet_records(path))
    text = read_text(path, encoding)
    if not text.strip():
        raise GraphMindError(f"{path} is empty")
    if suffix == ".xml":
        return limited(_xml_records(text, path))
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(text):
        return limited(json_records(text, path, names))
    return limited(table_records(text, path, names, others))


def limited(records: Iterable[Record]) -> Iterator[Record]:
    for record in records:
        if record.index >= MAX_RECORDS:
            raise record.error(f"over the limit of {MAX_RECORDS:,} records: split the file")
        yield record


def _xml_records(text: str, path: Path) -> Iterator[Record]:
    """ASDiv's `Problem` elements."""
    if "<!ENTITY" in text:  # A few of them can expand to gigabytes.
        raise GraphMindError(f"{path} is not valid XML for a dataset: it defines entities")
    try:
        root = ElementTree.fromstring(text)
    except (ElementTree.ParseError, ValueError) as error:
        raise GraphMindError(f"{path} is not valid XML: {error}") from None
    for index, element in enumerate(root.iter("Problem")):
        fields = [*element.attrib.items(), *((child.tag, child.text) for child in element)]
        yield Record(path, f"problem {index + 1}", index, keyed(fields))


def _parquet_records(path: Path) -> Iterator[Record]:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(pyarrow.BufferReader(read_bytes(path))) as file:
            rows = (row for batch in file.iter_batches(1024) for row in batch.to_pylist())
            for index, row in enumerate(rows):
                yield Record(path, f"row {index + 1}", index, keyed(row.items()))
    except (pyarrow.ArrowException, OSError) as error:
        raise GraphMindError(f"{path} is not valid Parquet: {error}") from None
