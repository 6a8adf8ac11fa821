"""Which problems to load."""

import os
from dataclasses import dataclass

from graphmind_jax.core.config import Config, option, options_of
from graphmind_jax.core.paths import user_path
from graphmind_jax.core.problem import AnswerKind
from graphmind_jax.data.memory import InMemory, in_memory

DATASETS = (
    *("gsm8k", "svamp", "multiarith", "asdiv", "aqua", "mmlu", "bbh", "date", "clutrr", "math"),
    *("finqa", "legalbench", "custom"),
)
ENCODING_HELP = "The encoding of input files that are not Unicode. Default: it is detected."
DEFAULT_DATASET = "gsm8k"
WITH_TASKS = ("bbh", "legalbench", "math", "mmlu")  # Those whose problems --task can choose.


@dataclass(frozen=True)
class DataConfig(Config):
    """The data."""

    dataset: str = option(
        "",
        "A benchmark, or custom. Default: custom if --data is one file, and otherwise gsm8k.",
        choices=DATASETS,
    )
    data: str | None = option(
        None, "A file or folder in the dataset's format. Without it, the set is downloaded once."
    )
    split: str | None = option(
        None,
        "The part to read. validation is a fixed tenth of train; dev is the publisher's. "
        "By default a file is read whole, and the command chooses for a folder or a download.",
        choices=("train", "validation", "dev", "test"),
    )
    resplit: bool = option(
        False,
        "Divide the test problems 80/20 into train and test. You need this to train on a dataset "
        "that has no usable train split.",
    )
    split_seed: int = option(0, "Seed of --resplit. Keep it the same for training and testing.")
    task: str | None = option(
        None, "BBH or LegalBench tasks, or MMLU or MATH subjects: names or patterns, with commas."
    )
    limit: int | None = option(
        None, "Use a seeded sample of this size. Every larger sample contains it.", minimum=1
    )
    seed: int = option(0, "Random seed.")
    sample_seed: int | None = option(None, "Seed of the --limit sample. Default: --seed.")
    data_version: str | None = option(
        None,
        "Whose version to download or take from a folder: the publisher's (preferred by default) "
        "or that of the Syzygy of Thoughts authors.",
        choices=("publisher", "sot"),
    )
    data_mirror: str | None = option(
        None, "Download from MIRROR/HOST/PATH in place of https://HOST/PATH."
    )
    cache_dir: str | None = option(None, "Where replies, embeddings and downloads are kept.")
    encoding: str | None = option(None, ENCODING_HELP)
    question_column: str = option("question", "Custom files: the column of questions.")
    answer_column: str = option("answer", "Custom files: the column of gold answers.")
    premises_column: str = option("premises", "Custom files: the column, or columns, of context.")
    choices_column: str = option(
        "choices", "Custom files: the column of options, or a column for each, as in A,B,C,D."
    )
    solution_column: str = option("solution", "Custom files: the column of worked solutions.")
    id_column: str = option("id", "Custom files: the column of unique ids.")
    answer_kind: str | None = option(
        None,
        "Custom files: the form of the answers. By default it is inferred from them.",
        choices=tuple(kind.value for kind in AnswerKind),
    )
    labels: tuple[str, ...] = option((), "Custom files: the allowed labels of a classification.")
    decimal: str | None = option(
        None, "Custom files: the decimal mark of answers such as 1,234.", choices=("point", "comma")
    )
    date_order: str | None = option(
        None, "Custom files: the order in answers such as 01/02/2024.", choices=("mdy", "dmy")
    )

    def __post_init__(self) -> None:
        if not isinstance(self.data, str | os.PathLike | None):  # Problems, given from Python.
            object.__setattr__(self, "data", in_memory(self.data))
        if not self.dataset:
            object.__setattr__(self, "dataset", "custom" if self._is_file() else DEFAULT_DATASET)
        super().__post_init__()

    def idle(self, *files: object) -> dict[str, str]:
        """`files` are the command's other inputs, each None if it was not given."""
        idle = {} if self.resplit else {"split_seed": "without --resplit"}
        if not self.limit:
            idle["sample_seed"] = "without --limit"
        if not self.data and all(each is None for each in files):
            idle["encoding"] = "without --data"
        if self._is_file():
            idle["data_version"] = "where --data is one file"
        if self.dataset != "custom":
            own = (
                f.name for f in options_of(DataConfig) if f.metadata["help"].startswith("Custom")
            )
            idle |= dict.fromkeys(own, f"on {self.dataset}'s own format: give --dataset=custom")
        return idle

    @property
    def is_one_file(self) -> bool:
        """Whether the data is a single file, with no train and test parts to tell apart."""
        return self._is_file() and not self.resplit

    def _is_file(self) -> bool:
        return isinstance(self.data, InMemory) or user_path(self.data or "").is_file()
