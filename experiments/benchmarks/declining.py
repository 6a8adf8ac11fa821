"""How often the shipped finance selector declines TAT-QA's questions, by their kind.

Two kinds are made from the arithmetic questions: each with its years moved back by four, and each
asked of another page. The gate was settled on the pages with even numbers, counting from 0, and
is reported on the odd ones.

    python -m experiments.benchmarks.declining TAT-QA/dataset_raw/tatqa_dataset_dev.json odd
"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from experiments.benchmarks.table_forms import markdown
from graphmind_jax.core.problem import Problem
from graphmind_jax.core.requests import Select
from graphmind_jax.domains.finance import FINANCE
from graphmind_jax.embedding.encoders import EncoderConfig, open_encoder
from graphmind_jax.selector import encoder_name, open_selector, shipped

_YEAR = re.compile(r"\b20\d\d\b")


def texts_by_kind(pages: Sequence[Any]) -> dict[str, list[str]]:
    written = [
        "\n".join([markdown(page["table"]["table"]), *(p["text"] for p in page["paragraphs"])])
        for page in pages
    ]
    kinds = defaultdict(list)
    for place, page in enumerate(pages):
        for asked in page["questions"]:
            own, question = written[place], asked["question"]
            if asked["answer_type"] != "arithmetic":
                kinds["not arithmetic"].append(f"{own}\n{question}")
                continue
            kinds["arithmetic"].append(f"{own}\n{question}")
            kinds["another page"].append(f"{written[place - len(pages) // 2]}\n{question}")
            moved = _YEAR.sub(lambda year: str(int(year[0]) - 4), question)
            if any(year not in own for year in _YEAR.findall(moved)):
                kinds["missing years"].append(f"{own}\n{moved}")
    return kinds


def main(source: str, half: str) -> None:
    pages = json.loads(Path(source).read_bytes())[("even", "odd").index(half) :: 2]
    folder = shipped.folders()["finqa"]
    selector = open_selector(folder, open_encoder(EncoderConfig(encoder_name(folder))))
    threshold = FINANCE.benchmarks["finqa"]["theorem_confidence"]
    for kind, texts in texts_by_kind(pages).items():
        rankings = selector.rank([Select(FINANCE.start(Problem("", text))) for text in texts])
        counts = {
            "declined": sum(not each.theorems for each in rankings),
            "handed_over": sum((each.confidence or 0) < threshold for each in rankings),
        }
        print(json.dumps({"kind": kind, "n": len(texts), **counts}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
