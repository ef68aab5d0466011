"""The engines that are compared, each run as its own programs."""

import itertools
import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

RUSHLIGHT = Path(__file__).resolve().parents[1] / "build" / "rushlight"

Command = list[str | int | Path]
Setting = tuple[str, ...]


def output_of(command: Command, log: bool = False) -> str:
    with tempfile.TemporaryDirectory() as folder:  # Some of the peers' programs leave a log behind.
        words = list(map(str, command))
        result = subprocess.run(words, cwd=folder, capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        raise RuntimeError(f"{command} failed:\n{result.stderr[-2000:]}")
    return result.stdout + (result.stderr if log else "")


def seconds_and_peak_bytes(command: Command) -> tuple[float, int]:
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen(list(map(str, command)), stdin=quiet, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024


@dataclass(frozen=True)
class Work:
    kind: Literal["prefill", "decode"]
    tokens: int
    depth: int = 0  # Tokens in the context before decoding.

    def __str__(self) -> str:
        if self.kind == "prefill":
            return f"prefill {self.tokens:,}"
        return f"decode at {self.depth:,}" if self.depth else "decode"


def rushlight_speeds(model: Path, threads: int, work: Work) -> dict[str, float]:
    sizes = {"--prefill": 1, "--decode": 1, "--depth": work.depth, f"--{work.kind}": work.tokens}
    command: Command = [RUSHLIGHT, "bench", model, "--json", "-t", threads, "--repeats", 1]
    result: dict[str, float] = json.loads(
        output_of([*command, *(f"{flag}={size}" for flag, size in sizes.items())])
    )
    return result


@dataclass(frozen=True)
class Peer:
    name: str
    folder: Path
    settings: tuple[Setting, ...]
    decode_flags: str  # With {tokens} and {depth}.

    def runs(self, model: Path) -> bool:
        try:
            return self.speed(model, 1, (), Work("decode", 1)) > 0
        except RuntimeError:
            return False

    def speed(self, model: Path, threads: int, setting: Setting, work: Work) -> float:
        """In tokens per second."""
        flags = (self.decode_flags if work.kind == "decode" else "-p {tokens} -n 0").format(**vars(work))
        options: Command = ["-t", threads, *flags.split(), "-r", 1, "-o", "json", *setting]
        text = output_of([self.folder / "llama-bench", "-m", model, *options])
        return float(text.split('"avg_ts":')[1].split(",")[0])  # ik_llama.cpp mixes its log into the JSON.


def _every(**choices: list[str]) -> tuple[Setting, ...]:
    flags = [[(flag, value) for value in values] for flag, values in choices.items()]
    return tuple(sum(combination, ()) for combination in itertools.product(*flags))


def llama_cpp(folder: Path) -> Peer:
    settings = _every(**{"--repack": ["1", "0"], "-fa": ["on", "off"]})
    return Peer("llama.cpp", folder.resolve(), settings, "-p 0 -n {tokens} -d {depth}")


def ik_llama_cpp(folder: Path) -> Peer:
    settings = _every(**{"-rtr": ["1", "0"], "-fa": ["1", "0"], "-thp": ["1"]})
    return Peer("ik_llama.cpp", folder.resolve(), settings, "-p 0 -n 0 -gp {depth},{tokens}")
