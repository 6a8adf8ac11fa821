"""Cuts FinQA's official train.json down to what the shipped selector was trained on.

That is 2,014 whole problems, and 1,690 more questions with their programs and no page.

    python -m experiments.benchmarks.finqa_subset dataset/train.json subset/train.json
"""

import json
import sys
from pathlib import Path

_IDS = Path(__file__).parents[1] / "results" / "finqa" / "train_ids.json"
_NO_PAGE: dict[str, list[str]] = {"pre_text": [], "post_text": [], "table": []}


def main(source: str, out: str) -> None:
    records = {each["id"]: each for each in json.loads(Path(source).read_bytes())}
    ids = json.loads(_IDS.read_bytes())
    kept = [records[name] for name in ids["with_page"]]
    kept += [records[name] | _NO_PAGE for name in ids["without_page"]]
    Path(out).parent.mkdir(parents=True, exist_ok=True)
    with Path(out).open("x", encoding="utf-8") as file:
        json.dump(kept, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
