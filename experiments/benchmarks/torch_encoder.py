"""The rivals of `bench_encoder.py`, in stock PyTorch and transformers. It imports nothing of ours.

It reads one job as JSON from its standard input, and prints each rival's seconds for each round.
A rival trains the encoder under one linear layer, so it is spared our GNN and our weight average.
"""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
import transformers

_GROUP = 32  # Texts in one call of the sorted rival, as sentence-transformers takes them.

Texts = list[list[int]]
RIVALS: dict[str, Callable[[Texts], list[Texts]]] = {
    "stock": lambda texts: [texts],  # One call, padded to the batch's longest text.
    "sorted": lambda texts: [
        sorted(texts, key=len)[first : first + _GROUP] for first in range(0, len(texts), _GROUP)
    ],
}


def padded(texts: Texts, device: str) -> dict[str, torch.Tensor]:
    ids = torch.nn.utils.rnn.pad_sequence([*map(torch.tensor, texts)], batch_first=True)
    mask = torch.arange(ids.shape[1])[None] < torch.tensor([*map(len, texts)])[:, None]
    return {"input_ids": ids.to(device), "attention_mask": mask.long().to(device)}


def race(job: dict[str, Any], rival: str, bfloat16: bool) -> list[float]:
    device = job["device"]
    model = transformers.AutoModel.from_pretrained(
        job["folder"], config=job["config"], dtype=torch.float32
    )
    model, head = model.to(device).train(), torch.nn.Linear(job["width"], 64, device=device)
    params = [*model.parameters(), *head.parameters()]
    optimizer = torch.optim.AdamW(params, 1e-5, fused=True)
    batches = [[padded(part, device) for part in RIVALS[rival](each)] for each in job["batches"]]

    def pooled(inputs: dict[str, torch.Tensor]) -> torch.Tensor:
        states = model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]
        return torch.nn.functional.normalize(states.sum(dim=1))

    def train(batches: list[list[dict[str, torch.Tensor]]]) -> float:
        start = time.perf_counter()
        for parts in batches:
            with torch.autocast(device, torch.bfloat16, enabled=bfloat16):
                loss = head(torch.cat([*map(pooled, parts)])).float().logsumexp(dim=1).mean()
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(params, 1.0)
            optimizer.step()
        loss.item()  # Waits for the device.
        return time.perf_counter() - start

    train(batches[:1] if device == "cpu" else batches)  # A GPU chooses kernels for each shape.
    return [train(batches) for _ in range(job["rounds"])]


def main() -> None:
    job = json.load(sys.stdin)
    torch.set_num_threads(job["threads"])
    torch.set_float32_matmul_precision("highest" if job["device"] == "cpu" else "high")  # As JAX.
    # The same dropout as ours, which has none on attention's shares.
    job["config"] = transformers.AutoConfig.from_pretrained(
        job["config"], hidden_dropout_prob=job["dropout"], attention_probs_dropout_prob=0.0
    )
    found = {
        kind: {rival: race(job, rival, kind == "bfloat16") for rival in RIVALS}
        for kind in job["precisions"]
    }
    versions = {"torch": torch.__version__, "transformers": transformers.__version__}
    print(json.dumps({"seconds": found, "versions": versions}))


if __name__ == "__main__":
    main()
