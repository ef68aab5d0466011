"""Encoding speed on one thread, beside `tokenizers` and `tiktoken`.

    PYTHONPATH=build/python python bench/tokenizers_speed.py --text prose=book.txt --text chinese=news.txt

Each file is cut into documents, and each engine sees each document once, after a warm-up on the first tenth.
Times include the making of Python's lists. A figure is given only for an engine whose ids equal ours.
"""

import argparse
import json
import os
import time
from collections.abc import Callable
from pathlib import Path

import tiktoken
import tokenizers
from huggingface_hub import hf_hub_download
from tiktoken_ext.openai_public import r50k_pat_str  # type: ignore[import-untyped]

import rushlight as rl

GPT2 = "openai-community/gpt2"
MODELS = [
    GPT2,
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "google-bert/bert-base-uncased",
    "FacebookAI/xlm-roberta-base",
]
DOCUMENT_CHARACTERS = 4096

Encode = Callable[[str], list[int]]


PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
SHIFTED_BYTES = dict(enumerate((byte for byte in range(256) if byte not in PRINTABLE), start=256))


def bytes_of_spelling(token: str) -> bytes:
    """For a byte-level vocabulary."""
    return token.translate(SHIFTED_BYTES).encode("latin-1")


def gpt2_in_tiktoken(path: str) -> Encode:
    vocabulary = json.loads(Path(path).read_bytes())["model"]["vocab"]
    ranks = {bytes_of_spelling(token): id for token, id in vocabulary.items()}
    encoding = tiktoken.Encoding("gpt2", pat_str=r50k_pat_str, mergeable_ranks=ranks, special_tokens={})
    return encoding.encode_ordinary


def engines(model: str) -> dict[str, Encode]:
    """Newly loaded, so that none remembers a word. Each is called in its fastest way."""
    path = model if Path(model).exists() else hf_hub_download(model, "tokenizer.json")
    ours = rl.Tokenizer(path)
    theirs = tokenizers.Tokenizer.from_file(path)
    found: dict[str, Encode] = {
        "rushlight": lambda text: ours.encode(text, add_special_tokens=False),
        "tokenizers": lambda text: theirs.encode_batch_fast([text], add_special_tokens=False)[0].ids,
    }
    if model == GPT2:
        found["tiktoken"] = gpt2_in_tiktoken(path)
    return found


def measure(encode: Encode, text: str) -> tuple[float, list[int]]:
    """Megabytes per second, and a hash of each document's ids."""
    documents = [text[at : at + DOCUMENT_CHARACTERS] for at in range(0, len(text), DOCUMENT_CHARACTERS)]
    warm_up = len(documents) // 10
    seconds = []
    hashes = []
    for document in documents:
        start = time.process_time()
        ids = encode(document)
        seconds.append(time.process_time() - start)
        hashes.append(hash(tuple(ids)))
    return len("".join(documents[warm_up:]).encode()) / 1e6 / sum(seconds[warm_up:]), hashes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--text", action="append", required=True, metavar="NAME=FILE")
    parser.add_argument("--model", action="append", help="a hub id or a tokenizer.json")
    arguments = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"

    print("| Model | Text | Rushlight, MB/s | tokenizers | tiktoken |\n|---|---|---|---|---|")
    for model in arguments.model or MODELS:
        for name, _, file in (text.partition("=") for text in arguments.text):
            text = Path(file).read_text(encoding="utf-8")
            results = {engine: measure(encode, text) for engine, encode in engines(model).items()}
            our_speed, our_hashes = results.pop("rushlight")
            cells = {
                engine: f"{speed:.1f} ({our_speed / speed:.1f}x)" if hashes == our_hashes else "other ids"
                for engine, (speed, hashes) in results.items()
            }
            row = [model, name, f"{our_speed:.1f}", cells["tokenizers"], cells.get("tiktoken", "")]
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
