"""Trains the toy selector in its own process: `worker.py OUT HARDWARE_JSON [KILL_AT [SIGNAL]]`.

With KILL_AT, the process is killed when the checkpoint of that step is written but not committed.
If the JSON names an `encoder`, a folder with a BERT, that is trained too.
"""

import json
import os
import signal
import sys

from graphmind_jax.gnn.config import DeviceConfig
from graphmind_jax.selector.training import train
from tests.selector import toys

if __name__ == "__main__":
    out, hardware, *kill_at = sys.argv[1:]

    def die_at_commit(event, arguments):
        if event == "os.rename" and os.fspath(arguments[1]).endswith(f"checkpoints/{kill_at[0]}"):
            os.kill(os.getpid(), int([*kill_at, signal.SIGKILL][1]))

    if kill_at:
        sys.addaudithook(die_at_commit)
    settings = json.loads(hardware)
    bert = settings.pop("encoder", None)
    devices = DeviceConfig(**toys.HARDWARE, **settings)
    if bert:
        encoder = toys.bert_encoder(bert)
        train(toys.prepared_with(encoder), out, encoder, toys.TUNED, devices)
    else:
        train(toys.prepared(), out, toys.WordEncoder(), toys.TINY, devices)
