"""Times batching, drafting and cached prefixes on SmolLM2-1.7B Q4_K_M, and prints their tables."""

import argparse
import colorsys
import inspect
import itertools
import os
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import rushlight as rl
from compare import row, table
from engines import Command, output_of
from fidelity import real_text
from models import model_file

STREAMS = (1, 2, 4, 8, 32)
PROMPT_TOKENS = 256
REPLY_TOKENS = 32


def peer_streams(folder: Path, path: Path, threads: int, flags: list[str]) -> list[float]:
    """Total tokens per second, with flash attention or without. Its streams share one prompt's KV."""
    command: Command = [
        folder.resolve() / "llama-batched-bench",
        "-m",
        path,
        "-t",
        threads,
        "-c",
        2048,
        *flags,
        "-pps",
    ]
    command += ["-npp", PROMPT_TOKENS, "-ntg", REPLY_TOKENS, "-npl", ",".join(map(str, STREAMS))]
    tables = []
    for flash in ("on", "off"):
        lines = output_of([*command, "-fa", flash], log=True).splitlines()
        tables.append(
            [float(line.split("|")[8]) for line in lines if re.match(rf"\| +{PROMPT_TOKENS} ", line)]
        )
    return [max(speeds) for speeds in zip(*tables, strict=True)]


def our_streams(model: rl.LanguageModel) -> list[float]:
    tokens = model.tokenizer.encode(real_text())
    prompts = [tokens[start : start + PROMPT_TOKENS] for start in range(0, 64 * max(STREAMS), 64)]
    model.complete_batch(prompts, max_tokens=1)  # As for the peers, reading the prompts is not timed.
    speeds = []
    for count in STREAMS:
        start = time.perf_counter()
        model.complete_batch(prompts[:count], max_tokens=REPLY_TOKENS, ignore_eos=True, seed=count)
        speeds.append(count * REPLY_TOKENS / (time.perf_counter() - start))
    return speeds


def stream_rows(path: Path, llama_cpp: Path, ik_llama_cpp: Path, threads: int) -> list[str]:
    """Ours is the median of runs before, between and after those of the peers."""
    model = rl.LanguageModel(path, threads=threads, draft=False)
    runs, peers = [our_streams(model)], []
    for folder, flags in ((llama_cpp, ["-kvu"]), (ik_llama_cpp, ["-rtr", "-thp"])):
        peers.append(peer_streams(folder, path, threads, flags))
        runs.append(our_streams(model))
    rows = table("Streams", "Rushlight", "llama.cpp", "ik_llama.cpp", "Ratio")
    for count, *speeds in zip(STREAMS, map(median, zip(*runs, strict=True)), *peers, strict=True):
        rows.append(
            row(count, *(f"{speed:.1f}" for speed in speeds), f"**{speeds[0] / max(speeds[1:]):.2f}x**")
        )
    return rows


def drafting_tasks() -> dict[str, str]:
    def code(*functions: Callable[..., object]) -> str:
        return "```python\n" + "\n".join(map(inspect.getsource, functions)) + "```"

    passage = real_text()[6000:7000].partition(". ")[2]
    misspelt = passage.replace("the", "teh").replace("tion", "toin")
    return {
        "Adding type hints": f"{code(colorsys.rgb_to_hsv)}\nAdd type hints to this function.",
        "Adding a docstring": f"{code(colorsys.rgb_to_hls)}\nAdd a short docstring to this function.",
        "Fixing spelling": f"Fix the spelling in this text:\n\n{misspelt}",
        "Quoting": f"{passage}\n\nQuote the first five sentences of the text above exactly.",
        "A story": "Write a short story about a lighthouse keeper who finds a letter.",
        "An explanation": "Explain in detail how vaccines work.",
    }


def llama_lookup(folder: Path, path: Path, threads: int, prompt: str, tokens: int) -> float:
    command: Command = [
        folder / "llama-lookup",
        "-m",
        path,
        "-t",
        threads,
        "-c",
        1024,
        "-n",
        tokens,
        "--temp",
        0,
    ]
    text = output_of([*command, "-p", prompt], log=True)
    return float(re.findall(r"decoded .* speed: +([\d.]+)", text)[-1])


def drafting_rows(path: Path, llama: Path, threads: int) -> list[str]:
    plain, drafting = (rl.LanguageModel(path, threads=threads, draft=draft) for draft in (False, True))
    rows = table("Task", "Tokens", "Plain", "Drafting", "Ratio", "llama.cpp's n-grams")
    for task, text in drafting_tasks().items():
        messages = [{"role": "user", "content": text}]
        replies = [
            model.chat(messages, temperature=0, max_tokens=192, cache_key=task) for model in (plain, drafting)
        ]
        tokens = replies[0].token_ids
        runs = [tuple(tokens[start : start + 12]) for start in range(len(tokens) - 12)]
        if replies[1].token_ids != tokens or len(set(runs)) < 0.8 * len(runs):
            raise RuntimeError(f"{task}: the replies differ, or loop")
        slow, fast = ((len(tokens) - 1) / reply.usage.completion_seconds for reply in replies)
        theirs = llama_lookup(llama, path, threads, plain.render(messages), len(tokens))
        rows.append(
            row(task, len(tokens), f"{slow:.1f}", f"{fast:.1f}", f"**{fast / slow:.2f}x**", f"{theirs:.1f}")
        )
    return rows


def conversation_lines(model: rl.LanguageModel) -> list[str]:
    """A long first turn arrives while another reply is being written; then comes its second turn."""
    document = model.tokenizer.decode(model.tokenizer.encode(real_text())[:3960])
    messages = [{"role": "user", "content": f"{document}\n\nWhat is this about?"}]
    with model.complete_stream("Once upon a time", ignore_eos=True, seed=1) as other:
        times = [time.perf_counter() for _ in itertools.islice(other, 40)]
        step = median(later - earlier for earlier, later in itertools.pairwise(times))
        with ThreadPoolExecutor(1) as pool:
            first_turn = pool.submit(model.chat, messages, max_tokens=16, temperature=0)
            times = [time.perf_counter() for _ in itertools.takewhile(lambda _: not first_turn.done(), other)]
    pause = max(later - earlier for earlier, later in itertools.pairwise(times))
    first = first_turn.result()
    messages += [{"role": "assistant", "content": first.text}, {"role": "user", "content": "Say more."}]
    second = model.chat(messages, max_tokens=1).usage
    share = second.prompt_seconds / first.usage.prompt_seconds
    titles = (
        f"First turn of {first.usage.prompt_tokens:,} tokens, s",
        "Second turn, s",
        "Longest pause, plain steps",
    )
    turns = (f"{first.usage.prompt_seconds:.1f}", f"{second.prompt_seconds:.2f} ({share:.1%})")
    return [*table(*titles), row(*turns, f"{pause / step:.1f}")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama-cpp", type=Path, required=True, help="the folder with its built programs")
    parser.add_argument("--ik-llama-cpp", type=Path, required=True, help="the same")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    threads, path = arguments.threads, model_file("SmolLM2-1.7B", "Q4_K_M")

    print(*drafting_rows(path, arguments.llama_cpp, threads), "", sep="\n", flush=True)
    print(*conversation_lines(rl.LanguageModel(path, threads=threads, draft=False)), "", sep="\n", flush=True)
    print(*stream_rows(path, arguments.llama_cpp, arguments.ik_llama_cpp, threads), sep="\n")


if __name__ == "__main__":
    main()
