"""Writes test sentences, with the token ids and embeddings of Hugging Face's PyTorch code."""

import json
import random
import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

NAME = "sentence-transformers/all-MiniLM-L6-v2"
LONGEST = 256
"""The model's `max_seq_length`, at which sentence-transformers cuts a text."""

AWKWARD = [
    "",
    "   ",
    "a",
    "Crème brûlée, naïve façade: Ångström über señor.",
    "e\u0301 and \u00e9, İstanbul, STRAẞE, ΟΔΟΣ",
    "今天的天气很好，我们去公园散步。",
    "東京タワーはどこですか。カタカナとひらがな",
    "오늘 날씨가 좋습니다",
    "Привет, как дела? مرحبا بالعالم नमस्ते दुनिया",
    "Emoji 🙂👩‍👩‍👧 and 𠀋 beyond the basic plane",
    "tabs\tand\nnew\r\nlines\u00a0and\u200bzero width",
    "a\x00null and a\x07bell",
    "[CLS] special [MASK] tokens [SEP] [PAD]",
    "x" * 150 + " is longer than a word may be",
    "3.14159 + 2,718 = $5.86?!",
    "The river keeps running past the old mill. " * 90,
]
WORDS = (
    "the a of and in memory tensor river quickly unbelievably Java kernel's sleeps Paris blue "
    "tokenization , . ? 42 doctors re-entered anti-aliasing under questions"
)


def sentences() -> list[str]:
    rng = random.Random(1)
    drawn = [" ".join(rng.choices(WORDS.split(), k=int(1.05**i))) for i in range(104)]
    return rng.sample(AWKWARD + drawn, len(AWKWARD) + len(drawn))


def main(out: Path) -> None:
    tokenizer, model = AutoTokenizer.from_pretrained(NAME), AutoModel.from_pretrained(NAME).eval()
    texts, ids, vectors = sentences(), [], []
    for text in texts:
        tokens = tokenizer(text, truncation=True, max_length=LONGEST, return_tensors="pt")
        with torch.inference_mode():
            mean = model(**tokens).last_hidden_state[0].mean(0)
        ids.append(tokens["input_ids"][0].tolist())
        vectors.append(torch.nn.functional.normalize(mean, dim=0).numpy())
    out.mkdir(parents=True, exist_ok=True)
    (out / "sentences.json").write_text(json.dumps({"texts": texts, "ids": ids}))
    np.save(out / "vectors.npy", np.stack(vectors))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
