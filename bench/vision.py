"""Times the first token about an image on SmolVLM, beside llama.cpp and transformers, and prints the table.

Every engine has its model loaded and has seen one image. The time runs from a JPEG file's bytes to the
token, with no cache. The engines take turns, and each figure is the median of its rounds.
"""

import argparse
import base64
import contextlib
import io
import json
import os
import socket
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

import rushlight as rl
from compare import row, table
from fidelity import divergences
from gguf_tools import convert
from pictures import SMOLVLM, encoded, picture, say, with_longest_edge
from tiny_vision import reference

QUESTION = "Describe this picture, and name each of the colours in it."
SIZES = {"512 pixels": (512, 512), "12 megapixels": (4000, 3000)}

Engine = Callable[[bytes], int]
"""Answers with one token, and returns the length of its prompt, which shows that the tiles are the same."""


def rushlight(model: rl.LanguageModel) -> Engine:
    return lambda file: model.chat([say(file, QUESTION)], max_tokens=1).usage.prompt_tokens


def pytorch(folder: Path, kind: torch.dtype) -> Engine:
    library: Any = transformers
    processor = library.AutoProcessor.from_pretrained(folder)
    model = library.AutoModelForImageTextToText.from_pretrained(folder, dtype=kind)

    def answer(file: bytes) -> int:
        messages = [say(Image.open(io.BytesIO(file)), QUESTION)]
        inputs = processor.apply_chat_template(
            messages, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
        )
        model.generate(**inputs.to(kind), max_new_tokens=1, do_sample=False)
        return len(inputs["input_ids"][0])

    return answer


@contextlib.contextmanager
def llama_cpp(programs: Path, folder: Path, kind: str, threads: int) -> Iterator[Engine]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    files = ["-m", convert(folder, kind), "--mmproj", convert(folder, kind, options=["--mmproj"])]
    command = [programs / "llama-server", *files, "-t", threads, "-c", 4096, "-np", 1, "--port", port]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def answer(file: bytes) -> int:
        url = "data:image/jpeg;base64," + base64.b64encode(file).decode()
        content = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": QUESTION}]
        body = {"messages": [{"role": "user", "content": content}], "max_tokens": 1, "cache_prompt": False}
        address, headers = (
            f"http://127.0.0.1:{port}/v1/chat/completions",
            {"Content-Type": "application/json"},
        )
        with opener.open(urllib.request.Request(address, json.dumps(body).encode(), headers)) as reply:
            return int(json.load(reply)["usage"]["prompt_tokens"])

    quiet = subprocess.DEVNULL
    with subprocess.Popen(list(map(str, command)), stdout=quiet, stderr=quiet) as server:
        try:
            while server.poll() is None:
                with (
                    contextlib.suppress(urllib.error.URLError),
                    opener.open(f"http://127.0.0.1:{port}/health"),
                ):
                    break
                time.sleep(0.1)
            yield answer
        finally:
            server.kill()


def timed(engine: Engine, file: bytes) -> tuple[float, int]:
    start = time.perf_counter()
    tokens = engine(file)
    return time.perf_counter() - start, tokens


def divergence(model: rl.LanguageModel, folder: Path) -> float:
    """From transformers in float32, over the text that follows an image."""
    messages = [say(picture(640, 480), QUESTION)]
    expected = reference(folder, messages, rows=16)["logits"]
    return float(np.mean(divergences(expected, model.chat_logits(messages)[-16:])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama-cpp", type=Path, required=True, help="the folder with its built programs")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--longest-edge", type=int, default=2048, help="512 gives one tile, not 13 or 17")
    arguments = parser.parse_args()
    threads = arguments.threads
    torch.set_num_threads(threads)

    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder, small = (
            with_longest_edge(rl.locate(SMOLVLM), edge, scratch) for edge in (arguments.longest_edge, 512)
        )

        def load(path: Path, kind: str) -> rl.LanguageModel:
            options: Any = {"quantize": "q8"} if kind == "q8_0" else {}
            return rl.LanguageModel(path, threads=threads, prefix_cache=False, **options)

        kinds = ("bf16", "q8_0")
        engines = {f"Rushlight {kind}": rushlight(load(folder, kind)) for kind in kinds}
        for kind in kinds:
            engines[f"llama.cpp {kind}"] = stack.enter_context(
                llama_cpp(arguments.llama_cpp, folder, kind, threads)
            )
        sliver = encoded(picture(512, 64), "JPEG")
        trials = {kind: pytorch(small, kind) for kind in (torch.bfloat16, torch.float32)}
        best = min(trials, key=lambda kind: min(timed(trials[kind], sliver)[0] for _ in range(2)))
        engines["transformers"] = pytorch(folder, best)
        for engine in engines.values():
            engine(sliver)
        errors = {kind: divergence(load(small, kind), small) for kind in kinds}

        peers = ("llama.cpp", f"transformers ({str(best).removeprefix('torch.')})")
        print(*table("Image", "Weights", "Rushlight, s", *peers, "Ratio", "KL", "Prompt tokens"), sep="\n")
        for title, size in SIZES.items():
            file = encoded(picture(*size), "JPEG", quality=90)
            rounds = [
                {name: timed(engine, file) for name, engine in engines.items()}
                for _ in range(arguments.rounds)
            ]
            for kind in kinds:
                names = (f"Rushlight {kind}", f"llama.cpp {kind}", "transformers")
                times = [median(each[name][0] for each in rounds) for name in names]
                ratio = f"**{min(times[1:]) / times[0]:.2f}x**"
                lengths = ", ".join(str(rounds[0][name][1]) for name in names)
                print(
                    row(
                        title, kind, *(f"{each:.2f}" for each in times), ratio, f"{errors[kind]:.4f}", lengths
                    )
                )


if __name__ == "__main__":
    main()
