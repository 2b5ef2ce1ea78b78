"""Races the example's language model against llama.cpp, and writes a report.

Each program is a worker, as in workers.py. Both know:

    tokens FILE             take the ids of the text from an npy file
    open FILE               open a model
    prompt FIRST COUNT      keep FIRST tokens, read the next COUNT at once; answers the seconds
    decode FIRST COUNT      the same, one token at a time
    loss FIRST COUNT        the mean cross entropy of COUNT tokens, read from nothing

The rest make files and measure what only one of them has.
"""

import argparse
import importlib
import json
import math
import re
import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from run import processor
from workers import STEADY_HEAP, Worker, WorkerError

MODELS, FORMATS = ("smollm", "large"), ("bf16", "Q8_0", "Q4_0", "Q4_K")
SHORT, PROMPT, LONG, WINDOW = 16, 1024, 2000, 512
MEGABYTE = 1e6


@dataclass(frozen=True)
class Effort:
    rounds: int
    tokens: int
    """Decoded in a round."""
    prompts: int
    windows: int
    """Of the perplexity."""
    thousands: int
    """Of tokens, for the memory."""


def cases() -> list[str]:
    works = ("short", "prompt", "long")
    names = [f"{model}-{form}-{work}" for model in MODELS for form in FORMATS for work in works]
    return [*names, *(f"perplexity-{form}" for form in FORMATS), "logits", "memory"]


def verdict(holds: bool) -> str:
    return "holds" if holds else "**misses**"


class Race:
    def __init__(self, given: argparse.Namespace) -> None:
        self.given, self.folder = given, given.out / "decoding"
        self.effort = Effort(3, 16, 1, 1, 2) if given.short else Effort(7, 24, 2, 2, 10)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log = (self.folder / "workers.log").open("w")
        java = [
            given.java,
            "--enable-native-access=ALL-UNNAMED",
            *STEADY_HEAP,
            "-cp",
            given.classpath,
        ]
        self.ours = Worker([*java, "dev.tandem.bench.Decoding", given.threads], self.log, {})
        places = {"PYTHONPATH": given.llama, "LLAMA_CPP_LIB_PATH": f"{given.llama}/lib"}
        self.theirs = Worker(
            [sys.executable, "-m", "decoding.peer", given.threads], self.log, places
        )
        self.workers = (self.ours, self.theirs)
        self.is_warm = False

    def prepare(self) -> None:
        self.hub = Path(self.ours.ask("fetch"))
        lines = Path(self.given.text).read_text(encoding="utf-8").splitlines()[:400]
        tokenizer = importlib.import_module("tokenizers").Tokenizer
        text = " ".join(line.split("\t")[2] for line in lines)
        self.ids = np.array(tokenizer.from_file(str(self.hub / "tokenizer.json")).encode(text).ids)
        np.save(self.folder / "tokens.npy", self.ids)
        self.both("tokens", self.folder / "tokens.npy")

    def both(self, *fields: object, turn: int = 0) -> list[str]:
        order = -1 if turn % 2 else 1
        return [worker.ask_alone(*fields) for worker in self.workers[::order]][::order]

    def file(self, model: str, form: str) -> Path:
        """Tandem writes the bfloat16 file, and llama.cpp packs that. They are kept between runs."""
        path = self.folder / f"{model}-{form}.gguf"
        if not path.exists() and form == "bf16":
            self.ours.ask("convert" if model == "smollm" else "seed", self.hub, path)
        elif not path.exists():
            self.theirs.ask("quantize", self.file(model, "bf16"), form, path.with_suffix(".part"))
            path.with_suffix(".part").rename(path)
        return path

    def time(
        self, work: str, first: int, count: int, rounds: int
    ) -> tuple[float, float, list[float]]:
        """Each side's best tokens a second, and the ratio in each round."""
        times = [[*map(float, self.both(work, first, count, turn=i))] for i in range(rounds)]
        ours, theirs = (count / min(each) for each in zip(*times, strict=True))
        return ours, theirs, [b / a for a, b in times]

    def speeds(self, model: str, form: str, wanted: list[str], bandwidth: float) -> Iterator[str]:
        path, effort = self.file(model, form), self.effort
        self.both("open", path)
        self.both("prompt", 0, SHORT)
        self.both("decode", SHORT, 8)
        if not self.is_warm:
            # Until the JVM has compiled the model, its compiler takes a core.
            self.ours.ask_alone("decode", SHORT, 600)
            self.is_warm = True
        held = SHORT
        for work in wanted:
            if work == "prompt":
                rounds = effort.prompts if model == "smollm" else 1
                (ours, theirs, ratios), held = self.time("prompt", 0, PROMPT, rounds), PROMPT
                share, target = "", 1.7
            else:
                context = SHORT if work == "short" else LONG
                if held < context:
                    self.both("prompt", held, context - held)
                tokens = effort.tokens if model == "smollm" else effort.tokens // 2
                ours, theirs, ratios = self.time("decode", context, tokens, effort.rounds)
                # A token reads each weight, and the keys and values so far.
                moved = path.stat().st_size + context * int(self.ours.ask("cached"))
                share, target = f"{ours * moved / bandwidth:.0%}", 1.15
            ratio = statistics.median(ratios)
            spread = f"{ratio:.2f} ({min(ratios):.2f}–{max(ratios):.2f})"
            rates = f"{ours:.1f} | {theirs:.1f} | {spread} | {share}"
            yield f"| {model}-{form}-{work} | {rates} | {target}: {verdict(ratio >= target)} |"

    def perplexities(self, path: Path) -> list[float]:
        self.both("open", path)
        losses = [self.both("loss", i * WINDOW, WINDOW) for i in range(self.effort.windows)]
        return [math.exp(statistics.mean(map(float, each))) for each in zip(*losses, strict=True)]

    def perplexity(self, form: str) -> str:
        packed_by_them = self.file("smollm", form)
        on_theirs = on_ours = self.perplexities(packed_by_them)
        if form != "bf16":
            packed_by_us = self.folder / "packed-by-tandem.gguf"
            self.ours.ask("pack", self.file("smollm", "bf16"), packed_by_them, packed_by_us)
            on_ours = self.perplexities(packed_by_us)
        excess = on_ours[0] / on_theirs[1] - 1
        figures = " | ".join(
            f"{each:.3f}" for each in (on_ours[0], on_theirs[1], on_theirs[0], on_ours[1])
        )
        return f"| perplexity-{form} | {figures} | {excess:+.2%}: {verdict(excess <= 0.01)} |"

    def logits(self) -> str:
        count, torch = 128, importlib.import_module("torch")
        kind = importlib.import_module("transformers").AutoModelForCausalLM
        with torch.inference_mode():
            model = kind.from_pretrained(self.hub, dtype=torch.float32)
            ids = torch.tensor(self.ids[None, :count])
            expected = model(ids).logits[0].numpy()
        gaps = []
        for path in (self.hub, self.file("smollm", "bf16")):
            self.ours.ask("open", path)
            self.ours.ask("logits", count, self.folder / "logits.npy")
            gaps.append(np.abs(np.load(self.folder / "logits.npy") - expected).max())
        return (
            f"- The float32 logits of {count} tokens are within {gaps[0]:.1e} of those of "
            f"`transformers`, and from the GGUF file within {gaps[1]:.1e}. "
            f"The target of 2e-4 {verdict(max(gaps) <= 2e-4)}."
        )

    def memory(self) -> str:
        path, rounds = self.file("smollm", "Q4_0"), self.effort.thousands
        self.ours.ask("open", path)
        cache, *sizes = map(int, self.ours.ask("memory", rounds, 1000).split())
        native, resident, size = sizes[0::2], sizes[1::2], path.stat().st_size
        ratio = (size + max(native) - cache) / size
        growth = [(each[-1] - each[0]) / MEGABYTE for each in (native, resident)]
        return (
            f"- Over a prompt and {rounds},000 tokens in Q4_0, native memory peaks at {ratio:.2f} "
            f"× the file, which is mapped and has {size / MEGABYTE:.0f} MB, plus "
            f"{cache / MEGABYTE:.0f} MB of keys and values. The target of 1.2 "
            f"{verdict(ratio <= 1.2)}. From the first thousand to the last, native memory changes "
            f"by {growth[0]:+.1f} MB, and the JVM's resident memory by {growth[1]:+.1f} MB."
        )

    def report(self, chosen: list[str]) -> Iterator[str]:
        self.prepare()
        peak = subprocess.run(
            [self.given.peak, self.given.threads], check=True, capture_output=True
        )
        bandwidth = json.loads(peak.stdout)["read"] * 1e9
        yield f"{processor()}; {self.given.threads} threads, which read {bandwidth / 1e9:.1f} GB/s."
        yield f"llama.cpp from {Path(self.given.llama).name}: {self.theirs.ask('version')}\n"
        yield "| Tokens a second | Tandem | llama.cpp | Ratio | Share of bandwidth | Target |"
        yield "|---|---|---|---|---|---|"
        for model in MODELS:
            for form in FORMATS:
                start = f"{model}-{form}-"
                if wanted := [
                    name.removeprefix(start) for name in chosen if name.startswith(start)
                ]:
                    yield from self.speeds(model, form, wanted, bandwidth)
        if forms := [form for form in FORMATS if f"perplexity-{form}" in chosen]:
            crossed = "Tandem on llama.cpp's file | The reverse"
            yield f"\n| Perplexity | Tandem | llama.cpp | {crossed} | Within 1% |"
            yield "|---|---|---|---|---|---|"
            yield from map(self.perplexity, forms)
        yield ""
        yield from (getattr(self, name)() for name in ("memory", "logits") if name in chosen)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("java", "classpath", "llama", "peak", "text"):
        parser.add_argument(f"--{name}", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--cases", default=".*")
    parser.add_argument("--threads", default="2")
    parser.add_argument("--short", action="store_true")
    given = parser.parse_args()
    chosen = [name for name in cases() if re.fullmatch(given.cases, name)]
    if not chosen or not given.threads.isdigit():
        sys.exit(f"Give one number of threads, and a pattern for some of: {', '.join(cases())}")
    race = Race(given)
    try:
        with (given.out / "benchDecoding.md").open("w", encoding="utf-8") as report:
            for line in race.report(chosen):
                print(line, flush=True)
                print(line, file=report)
    except WorkerError as error:
        sys.exit(str(error))
    finally:
        for worker in race.workers:
            worker.close()


if __name__ == "__main__":
    main()
