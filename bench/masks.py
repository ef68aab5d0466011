"""Token masks for JSON Schemas on one thread, beside `llguidance`.

    PYTHONPATH=build/python python bench/masks.py schemas.jsonl --tokenizer ggml-vocab-llama-bpe.gguf

Each line of the file is {"schema", "tests": [{"valid", "data"}]}, as in JSONSchemaBench. Each engine compiles
each schema once, and makes a mask before every token of its valid instances. Only schemas whose instances
both engines accept are timed. Times include one call from Python. "First" is from the schema's text to its
first mask. "Prepare" is paid once for a vocabulary.
"""

import argparse
import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import llguidance
import numpy as np
from huggingface_hub import hf_hub_download

import rushlight as rl
from rushlight import _core
from tokenizers_speed import bytes_of_spelling

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LLAMA3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


class Ours:
    name = "Rushlight"

    def __init__(self, _: str, tokenizer: rl.Tokenizer) -> None:
        self.tokenizer = tokenizer._native
        self.mask = rl.Constraint.regex("").matcher(tokenizer).bitmask()

    def compile(self, schema: str) -> Any:
        return _core.Constraint.json_schema(schema).matcher(self.tokenizer)

    def restart(self, matcher: Any) -> Any:
        return _core.Matcher(matcher)

    def fill(self, matcher: Any) -> None:
        matcher.fill_bitmask(self.mask)

    def advance(self, matcher: Any, token: int) -> None:
        matcher.advance(token)


class Theirs:
    name = "llguidance"

    def __init__(self, path: str, tokenizer: rl.Tokenizer) -> None:
        if path.endswith(".gguf"):
            spellings = [tokenizer.spelling(token) for token in range(len(tokenizer))]
            special = {text: id for id, text in enumerate(spellings) if not tokenizer.decode([id], True)}
            self.tokenizer = llguidance.LLTokenizer.from_tiktoken(  # type: ignore[attr-defined]
                encoder={
                    bytes_of_spelling(text): id for id, text in enumerate(spellings) if text not in special
                },
                special_tokens=special,
                pattern=LLAMA3_WORDS,
                eos_token=min(special.values()),
            )
        else:
            self.tokenizer = llguidance.LLTokenizer(path)
        self.mask = np.zeros((self.tokenizer.vocab_size + 31) // 32, np.uint32)
        self.buffer = (self.mask.ctypes.data, self.mask.nbytes)

    def compile(self, schema: str) -> Any:
        return llguidance.LLMatcher(
            self.tokenizer, f'{{"grammars":[{{"json_schema":{schema}}}]}}', log_level=0
        )

    def restart(self, matcher: Any) -> Any:
        matcher.reset()  # Unlike a copy, this keeps what its lexer has learned.
        return matcher

    def fill(self, matcher: Any) -> None:
        matcher.unsafe_compute_mask_ptr(*self.buffer)

    def advance(self, matcher: Any, token: int) -> None:
        if not matcher.consume_token(token):
            raise rl.Error(matcher.get_error())


@dataclass
class Times:
    """In nanoseconds of the thread's own time."""

    first: list[int] = field(default_factory=list)
    masks: list[int] = field(default_factory=list)


def run(engine: Ours | Theirs, schema: str, instances: list[list[int]]) -> Times | None:
    """None if the engine refuses the schema or an instance."""
    clock = time.thread_time_ns
    try:
        start = clock()
        initial = engine.compile(schema)
        engine.fill(initial)
        times = Times(first=[clock() - start])
        for tokens in instances:
            matcher = engine.restart(initial)
            for token in tokens:
                start = clock()
                engine.fill(matcher)
                times.masks.append(clock() - start)
                engine.advance(matcher, token)
    except rl.Error:
        return None
    return times


def compare(path: str, groups: list[Any]) -> None:
    tokenizer = rl.Tokenizer(path)
    engines, prepared = [], []
    for kind in (Ours, Theirs):
        start = time.thread_time()
        engines.append(kind(path, tokenizer))
        prepared.append(time.thread_time() - start)
    totals, accepted = [Times(), Times()], [0, 0]
    for number, group in enumerate(groups):
        texts = [json.dumps(test["data"], ensure_ascii=False) for test in group["tests"] if test["valid"]]
        instances = tokenizer.encode_batch(texts, add_special_tokens=False)
        order = [0, 1] if number % 2 else [1, 0]
        results = {side: run(engines[side], json.dumps(group["schema"]), instances) for side in order}
        for side, times in results.items():
            accepted[side] += times is not None
            if times and all(results.values()):
                totals[side].first += times.first
                totals[side].masks += times.masks
    for engine, total, count, seconds in zip(engines, totals, accepted, prepared, strict=True):
        masks, first = np.array(total.masks) / 1e3, np.array(total.first) / 1e6
        ratio = np.mean(totals[1].masks) / np.mean(total.masks)
        print(
            f"| {len(tokenizer):,} | {engine.name} | {count} of {len(groups)} | "
            f"{masks.mean():.1f} ({ratio:.1f}x) | {np.median(masks):.1f} | {np.percentile(masks, 99):.0f} "
            f"| {np.median(first):.2f} | {np.percentile(first, 99):.1f} | {seconds:.2f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("schemas", type=Path)
    parser.add_argument(
        "--tokenizer", help="a tokenizer.json, or a GGUF file with Llama 3's; SmolLM2's by default"
    )
    parser.add_argument("--limit", type=int, help="only this many schemas")
    arguments = parser.parse_args()
    groups = [json.loads(line) for line in arguments.schemas.read_bytes().splitlines()[: arguments.limit]]
    print("| Tokens | Engine | Schemas | Mask mean, µs | p50 | p99 | First p50, ms | p99 | Prepare, s |")
    print("|---" * 9 + "|")
    compare(arguments.tokenizer or hf_hub_download(SMOL, "tokenizer.json"), groups)


if __name__ == "__main__":
    main()
