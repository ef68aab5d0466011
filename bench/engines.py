"""The engines that are compared, each run as its own programs."""

import itertools
import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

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


def rushlight_speeds(model: Path, threads: int, prefill: int, decode: int) -> dict[str, float]:
    """Both figures from one loaded model, at its defaults."""
    sizes: Command = ["--prefill", prefill, "--decode", decode, "--repeats", 1]
    result: dict[str, float] = json.loads(
        output_of([RUSHLIGHT, "bench", model, "--json", "-t", threads, *sizes])
    )
    return result


@dataclass(frozen=True)
class Peer:
    name: str
    folder: Path
    settings: tuple[Setting, ...]

    def runs(self, model: Path) -> bool:
        try:
            return self.speed(model, 1, (), "decode", 1) > 0
        except RuntimeError:
            return False

    def speed(self, model: Path, threads: int, setting: Setting, work: str, tokens: int) -> float:
        """Tokens per second of "prefill" or of "decode"."""
        prefill, decode = (tokens, 0) if work == "prefill" else (0, tokens)
        options: Command = ["-t", threads, "-p", prefill, "-n", decode, "-r", 1, "-o", "json", *setting]
        text = output_of([self.folder / "llama-bench", "-m", model, *options])
        return float(text.split('"avg_ts":')[1].split(",")[0])  # ik_llama.cpp mixes its log into the JSON.


def _every(**choices: list[str]) -> tuple[Setting, ...]:
    flags = [[(flag, value) for value in values] for flag, values in choices.items()]
    return tuple(sum(combination, ()) for combination in itertools.product(*flags))


def llama_cpp(folder: Path) -> Peer:
    return Peer("llama.cpp", folder.resolve(), _every(**{"--repack": ["1", "0"], "-fa": ["on", "off"]}))


def ik_llama_cpp(folder: Path) -> Peer:
    return Peer(
        "ik_llama.cpp", folder.resolve(), _every(**{"-rtr": ["1", "0"], "-fa": ["1", "0"], "-thp": ["1"]})
    )
