"""Where each benchmark is published.

How the SoT authors' test files differ from the publishers':

    MMLU        9,994 questions without subjects, of which 8 are in MMLU's test set
    BBH         3,320 multiple-choice rows without task names, so there is no task mean
    MATH        2,956 problems with plain numbers for answers
    Date        358 free-form questions, 25 with another gold
    others      2,097 of ASDiv's 2,305 rows, 596 of MultiArith's 600, and one other AQuA gold
"""

import re

from graphmind_jax.core.errors import GraphMindError
from graphmind_jax.data.config import DataConfig
from graphmind_jax.data.tasks import patterns, selects

_GITHUB = "https://raw.githubusercontent.com"
_HUB = "https://huggingface.co/datasets"
_GSM8K = f"{_GITHUB}/openai/grade-school-math/3101c7d50724/grade_school_math/data"
_ZERO_SHOT_COT = f"{_GITHUB}/kojima-takeshi188/zero_shot_cot/5ef330fcdeec/dataset"
_AQUA = f"{_GITHUB}/google-deepmind/AQuA/26b64ed1f222"
_BBH = f"{_GITHUB}/suzgunmirac/BIG-Bench-Hard/9ee07bd481fe/bbh"
_CLUTRR = f"{_GITHUB}/kliang5/CLUTRR_huggingface_dataset/e5b496941e91/gen_train234_test2to10"
_FINQA = f"{_GITHUB}/czyssrs/FinQA/main/dataset"
_LEGALBENCH = f"{_HUB}/nguha/legalbench/resolve/daec8237410aa23e3faf4bc41ad8b3a7e1696826/data"
_LEGALBENCH_TASKS = f"{_GITHUB}/HazyResearch/legalbench/ce482446b8ea/tasks"
_MATH = f"{_HUB}/EleutherAI/hendrycks_math/resolve/21a5633873b6a120296cce3e2df9d5550074f4a3"
_MMLU = f"{_HUB}/cais/mmlu/resolve/main/all"
_SOT = f"{_GITHUB}/dlMARiA/Syzygy-of-thoughts/59b79f8a1247/datasets"

_SPLITS = ("train", "dev", "test")
_PUBLISHED = {
    "gsm8k": {split: f"{_GSM8K}/{split}.jsonl" for split in ("train", "test")},
    "svamp": {"test": f"{_GITHUB}/arkilpatel/SVAMP/689d7ccac74b/SVAMP.json"},
    "multiarith": {"test": f"{_ZERO_SHOT_COT}/MultiArith/MultiArith.json"},
    "asdiv": {"test": f"{_GITHUB}/chaochun/nlu-asdiv-dataset/883f90a9a65b/dataset/ASDiv.xml"},
    "aqua": {split: f"{_AQUA}/{split}.json" for split in _SPLITS},
    "mmlu": {
        "dev": f"{_MMLU}/validation-00000-of-00001.parquet",
        "test": f"{_MMLU}/test-00000-of-00001.parquet",
    },
    "date": {"test": f"{_ZERO_SHOT_COT}/Bigbench_Date/task.json"},
    "clutrr": {split: f"{_CLUTRR}/{split.replace('dev', 'validation')}.csv" for split in _SPLITS},
    "finqa": {split: f"{_FINQA}/{split}.json" for split in _SPLITS},
}
_SOT_FILES = {
    "gsm8k": "gsm8k/test.jsonl",
    "svamp": "SVAMP/test.jsonl",
    "multiarith": "MultiArith/test.jsonl",
    "asdiv": "ASDiv/test.jsonl",
    "aqua": "AQUA/test.jsonl",
    "mmlu": "mmlu/test.json",
    "bbh": "bbh/test.json",
    "date": "date/test.jsonl",
    "clutrr": "CLUTRR/test.jsonl",
    "math": "math/test.json",
}
_SIZES = ("three", "five", "seven")
_BBH_TASKS = (
    *("boolean_expressions", "causal_judgement", "date_understanding", "disambiguation_qa"),
    *("dyck_languages", "formal_fallacies", "geometric_shapes", "hyperbaton"),
    *("movie_recommendation", "multistep_arithmetic_two", "navigate", "object_counting"),
    *("penguins_in_a_table", "reasoning_about_colored_objects", "ruin_names", "snarks"),
    *("salient_translation_error_detection", "sports_understanding", "temporal_sequences"),
    *("web_of_lies", "word_sorting"),
    *(f"logical_deduction_{size}_objects" for size in _SIZES),
    *(f"tracking_shuffled_objects_{size}_objects" for size in _SIZES),
)
_MATH_SUBJECTS = (
    *("algebra", "counting_and_probability", "geometry", "intermediate_algebra"),
    *("number_theory", "prealgebra", "precalculus"),
)
# Downloaded when --task names none. Any other task is downloaded by its name.
_LEGAL_TASKS = (
    *("abercrombie", "hearsay", "personal_jurisdiction", "sara_entailment"),
    *("successor_liability", "telemarketing_sales_rule", "ucc_v_common_law"),
    *(f"diversity_{number}" for number in range(1, 7)),
    *("contract_nli_confidentiality_of_agreement", "contract_nli_explicit_identification"),
    *("contract_nli_limited_use", "contract_nli_permissible_copy"),
    *("contract_nli_return_of_confidential_information", "contract_nli_survival_of_obligations"),
)


def addresses(config: DataConfig, split: str) -> dict[str, str]:
    """The address of each file of a split, by its name in the cache; empty if there is none."""
    dataset = config.dataset
    if config.data_version == "sot" and dataset not in _SOT_FILES:
        raise GraphMindError(f"the SoT authors publish no version of {dataset}")
    if config.data_version == "sot" and split == "test":
        file = _SOT_FILES[dataset]
        return {f"sot_{file.partition('/')[2]}": f"{_SOT}/{file}"}
    if dataset == "bbh" and split == "test":
        return {f"{task}.json": f"{_BBH}/{task}.json" for task in _chosen(_BBH_TASKS, config)}
    if dataset == "math" and split != "dev":
        return {
            f"{subject}/{split}.parquet": f"{_MATH}/{subject}/{split}-00000-of-00001.parquet"
            for subject in _chosen(_MATH_SUBJECTS, config)
        }
    if dataset == "legalbench" and split != "dev":
        return _legalbench(config, split)
    address = _PUBLISHED.get(dataset, {}).get(split)
    return {address.rpartition("/")[2].replace("-00000-of-00001", ""): address} if address else {}


def _chosen(tasks: tuple[str, ...], config: DataConfig) -> list[str]:
    chosen = [task for task in tasks if selects(config.task, task)]
    if not chosen:
        raise GraphMindError(f"--task={config.task} matches none of: {', '.join(sorted(tasks))}")
    return chosen


def _legalbench(config: DataConfig, split: str) -> dict[str, str]:
    named = [each for each in patterns(config.task) if re.fullmatch(r"[\w(),-]+", each)]
    found: dict[str, str] = {}
    for task in _chosen((*_LEGAL_TASKS, *named), config):
        if task == "scalr":  # It has no train rows, and its reader needs no prompt.
            found |= {"scalr/test.tsv": f"{_LEGALBENCH}/scalr/test.tsv"} if split == "test" else {}
            continue
        found[f"{task}/base_prompt.txt"] = f"{_LEGALBENCH_TASKS}/{task}/base_prompt.txt"
        for part in ("train", split):
            found[f"{task}/{part}.tsv"] = f"{_LEGALBENCH}/{task}/{part}.tsv"
    return found
