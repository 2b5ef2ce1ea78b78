"""llama.cpp's side of the race, through the binding of its C interface. race.py lists the commands.

It has llama.cpp's defaults: a mapped file, weights repacked for this CPU, a float16 cache, and
runs of 512 tokens. A call through the binding takes microseconds.
"""

import importlib
import sys
import time
from typing import Any

import numpy as np

llama: Any = importlib.import_module("llama_cpp.llama_cpp")

CAPACITY = 2304
FORMATS = {"Q8_0": "Q8_0", "Q4_0": "Q4_0", "Q4_K": "Q4_K_M"}


class Peer:
    def __init__(self, threads: int) -> None:
        llama.llama_backend_init()
        self.threads = threads
        self.model = self.context = None
        self.batch = llama.llama_batch_init(CAPACITY, 0, 1)

    def version(self) -> str:
        return llama.llama_print_system_info().decode()

    def tokens(self, path: str) -> None:
        self.ids = np.load(path)

    def quantize(self, source: str, name: str, out: str) -> None:
        settings = llama.llama_model_quantize_default_params()
        settings.ftype = getattr(llama, f"LLAMA_FTYPE_MOSTLY_{FORMATS[name]}")
        if llama.llama_model_quantize(source.encode(), out.encode(), settings):
            sys.exit(f"llama.cpp could not quantize {source}")

    def open(self, path: str, flash: str = "AUTO") -> None:
        if self.model:
            llama.llama_free(self.context)
            llama.llama_model_free(self.model)
        self.model = llama.llama_model_load_from_file(
            path.encode(), llama.llama_model_default_params()
        )
        if not self.model:
            sys.exit(f"llama.cpp could not read {path}")
        settings = llama.llama_context_default_params()
        settings.n_ctx = CAPACITY
        settings.n_threads = settings.n_threads_batch = self.threads
        settings.flash_attn_type = getattr(llama, f"LLAMA_FLASH_ATTN_TYPE_{flash}")
        self.context = llama.llama_init_from_model(self.model, settings)

    def _truncate(self, length: int) -> None:
        llama.llama_memory_seq_rm(llama.llama_get_memory(self.context), 0, length, -1)

    def _run(self, first: int, count: int, step: int) -> float:
        self._truncate(first)
        runs = [self.ids[at : at + step].tolist() for at in range(first, first + count, step)]
        arrays = [(llama.llama_token * step)(*run) for run in runs]
        batches = [llama.llama_batch_get_one(array, step) for array in arrays]
        start = time.perf_counter()
        for batch in batches:
            if llama.llama_decode(self.context, batch):
                sys.exit("llama.cpp could not decode")
            llama.llama_synchronize(self.context)
        return time.perf_counter() - start

    def prompt(self, first: str, count: str) -> float:
        return self._run(int(first), int(count), int(count))

    def decode(self, first: str, count: str) -> float:
        return self._run(int(first), int(count), 1)

    def loss(self, first: str, count: str) -> float:
        ids, batch = self.ids[int(first) :][: int(count) + 1], self.batch
        batch.n_tokens = len(ids) - 1
        for i, token in enumerate(ids[:-1].tolist()):
            batch.token[i], batch.pos[i], batch.logits[i] = token, i, True
            batch.n_seq_id[i], batch.seq_id[i][0] = 1, 0
        self._truncate(0)
        if llama.llama_decode(self.context, batch):
            sys.exit("llama.cpp could not decode")
        classes = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(self.model))
        logits = np.ctypeslib.as_array(
            llama.llama_get_logits(self.context), (len(ids) - 1, classes)
        )
        gaps = logits - logits.max(1, keepdims=True)
        return float((np.log(np.exp(gaps).sum(1)) - gaps[range(len(gaps)), ids[1:]]).mean())


if __name__ == "__main__":
    peer = Peer(int(sys.argv[1]))
    for line in sys.stdin:
        command, *words = line.rstrip("\n").split("\t")
        print(f"={getattr(peer, command)(*words)}", flush=True)
