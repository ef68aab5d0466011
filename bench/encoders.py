"""Times embedding, reranking and tagging beside ONNX Runtime and OpenVINO, from text to result."""

import argparse
import functools
import os
import random
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np
from tokenizers import Tokenizer

import rushlight as rl
from compare import row, table
from encoder_peers import INPUTS, Batch, Runner, peer_runners, torch_runner
from fidelity import real_text

QUERY = "How are names looked up?"
LONGEST = 512
BATCH_TOKENS = 1024

Results = list[np.ndarray]
Engine = Callable[[list[str]], Results]


@dataclass(frozen=True)
class Task:
    reference: str
    head: str  # Its class in transformers.
    kind: Any  # Ours.
    tokens: int  # In one timed call, about.

    @functools.cached_property
    def tokenizer(self) -> Tokenizer:
        tokenizer: Tokenizer = _tokenizer_of(self.reference)
        tokenizer.no_padding()
        tokenizer.enable_truncation(LONGEST)
        return tokenizer

    def batches(self, texts: list[str]) -> Iterator[tuple[list[int], Batch]]:
        """Texts of like length go together, as the peers do best with."""
        inputs = [(QUERY, text) for text in texts] if self.kind is rl.Reranker else texts
        encodings = self.tokenizer.encode_batch_fast(inputs)
        order = sorted(range(len(texts)), key=lambda index: -len(encodings[index]))
        while order:
            length = len(encodings[order[0]])
            indexes, order = order[: BATCH_TOKENS // length], order[BATCH_TOKENS // length :]
            columns = np.zeros((len(INPUTS), len(indexes), length), np.int64)
            for place, index in enumerate(indexes):
                found = encodings[index]
                columns[:, place, : len(found)] = found.ids, found.attention_mask, found.type_ids
            yield indexes, dict(zip(INPUTS, columns, strict=True))

    def run_peer(self, runner: Runner, texts: list[str]) -> Results:
        """A peer's tagging ends at each token's probabilities, while ours goes on to make entities."""
        results = {}
        for indexes, batch in self.batches(texts):
            for index, output, length in zip(
                indexes, runner(batch), batch["attention_mask"].sum(1), strict=True
            ):
                if self.kind is rl.Embedder:
                    output = output[:length].mean(0)
                elif self.kind is rl.Tagger:
                    output = np.exp(output[:length]) / np.exp(output[:length]).sum(1, keepdims=True)
                results[index] = output
        return [results[index] for index in range(len(texts))]

    def run_ours(self, model: Any, texts: list[str]) -> Results:
        if self.kind is rl.Embedder:
            return list(model.embed(texts, max_length=LONGEST))
        return list(model.score(QUERY, texts) if self.kind is rl.Reranker else model.entities_batch(texts))

    def error(self, expected: Results, found: Results) -> float:
        """The worst of: one minus the cosine, the difference in a logit, or that in a probability."""
        pairs = zip(expected, found, strict=True)
        if self.kind is rl.Embedder:
            return float(
                max(1 - a.astype(float) @ b / np.linalg.norm(a) / np.linalg.norm(b) for a, b in pairs)
            )
        return float(max(np.abs(a - b).max() for a, b in pairs))


def _tokenizer_of(reference: str) -> Any:
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(reference).backend_tokenizer


TASKS = {
    "MiniLM-L6": Task("sentence-transformers/all-MiniLM-L6-v2", "AutoModel", rl.Embedder, 6000),
    "L12 reranker": Task(
        "cross-encoder/ms-marco-MiniLM-L12-v2", "AutoModelForSequenceClassification", rl.Reranker, 4000
    ),
    "BERT NER": Task("dslim/bert-base-NER", "AutoModelForTokenClassification", rl.Tagger, 1500),
}


def passages(task: Task, fewest: int, most: int, seed: int) -> list[str]:
    """Of `fewest` to `most` tokens each, before the special ones."""
    text, choose = real_text(), random.Random(seed)
    texts = []
    for _ in range(max(1, 2 * task.tokens // (fewest + most))):
        rest = text[choose.randrange(len(text) - 4000) :][:4000].partition(" ")[2]
        texts.append(rest[: task.tokenizer.encode(rest).offsets[choose.randint(fewest, most)][1]])
    return texts


def median_seconds(
    engines: dict[str, Engine], texts: list[str], rounds: int, repeats: int
) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in engines}
    for _ in range(rounds):
        for name, engine in engines.items():
            time.sleep(0.05)  # The threads of the last engine stop spinning.
            for _ in range(repeats):
                start = time.perf_counter()
                engine(texts)
                times[name].append(time.perf_counter() - start)
    return {name: median(seconds) for name, seconds in times.items()}


def task_rows(name: str, task: Task, threads: int, rounds: int) -> tuple[list[str], list[str]]:
    """The engines' names, and the rows of the table."""
    calibration = [batch for seed in (1, 2) for _, batch in task.batches(passages(task, 8, 200, seed))]
    models = {"Rushlight": task.kind(task.reference, threads=threads)}
    models["Rushlight q8"] = task.kind(task.reference, threads=threads, quantize="q8")
    engines: dict[str, Engine] = {
        key: functools.partial(task.run_ours, model) for key, model in models.items()
    }
    for key, runner in peer_runners(task.reference, task.head, calibration, threads).items():
        engines[key] = functools.partial(task.run_peer, runner)

    rows = []
    mixed = passages(task, 8, 220, 3)
    sets = {"short": passages(task, 6, 20, 4), "mixed": mixed, "512 tokens": passages(task, 496, 496, 5)}
    for label, texts in (sets | {"one short": [QUERY]}).items():
        median_seconds(engines, texts, 1, 1)  # The peers compile for each new shape.
        seconds = median_seconds(engines, texts, rounds, 20 if len(texts) == 1 else 1)
        default, q8, onnx_runtime, open_vino, *int8 = seconds.values()
        ratios = (onnx_runtime / default, open_vino / default, open_vino / q8, min(int8) / q8)
        speeds = (
            f"{len(texts) / time:.3g}" if time > len(texts) / 1000 else round(len(texts) / time)
            for time in seconds.values()
        )
        rows.append(row(name, label, *speeds, *(f"**{ratio:.2f}x**" for ratio in ratios)))

    results = {key: engine(mixed) for key, engine in engines.items()}
    if task.kind is rl.Tagger:
        for key, model in models.items():
            results[key] = [
                np.array([list(token.probabilities.values()) for token in model.tokens(text)])
                for text in mixed
            ]
    expected = task.run_peer(torch_runner(task.reference, task.head), mixed)
    errors = (f"{task.error(expected, found):.1e}" for found in results.values())
    return list(engines), [*rows, row(name, "error", *errors, *[""] * 4)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = []
    for name in arguments.tasks:
        engines, more = task_rows(name, TASKS[name], arguments.threads, arguments.rounds)
        rows += more
    ratios = ("To ONNX Runtime", "To OpenVINO", "q8 to OpenVINO", "q8 to int8")
    print(*table("Model", "Texts", *engines, *ratios), *rows, sep="\n")


if __name__ == "__main__":
    main()
