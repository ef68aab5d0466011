"""Times Rushlight beside llama.cpp and ik_llama.cpp, in prefill, decode, start and memory.

For each figure, a short trial of every setting picks each peer's best. The engines then take turns, and
each figure is the median of its rounds.
"""

import argparse
import functools
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

from engines import (
    RUSHLIGHT,
    Command,
    Peer,
    Work,
    ik_llama_cpp,
    llama_cpp,
    rushlight_speeds,
    seconds_and_peak_bytes,
)
from fidelity import mean_divergence
from models import REAL, model_file

PREFILL, DECODE = Work("prefill", 512), Work("decode", 64)
CASES = {
    f"SmolLM2-{size}:{kind}": [PREFILL, DECODE]
    for size in ("1.7B", "135M")
    for kind in ("Q4_K_M", "Q4_0", "Q8_0")
}
CASES["SmolLM2-1.7B:Q4_K_M"] += [Work("prefill", 32)]
CASES["SmolLM2-135M:BF16"] = [PREFILL, DECODE]
CASES["Qwen3-0.6B:Q4_K_M"] = [
    PREFILL,
    DECODE,
    Work("prefill", 32),
    Work("prefill", 4096),
    Work("decode", 32, 8192),
]
CASES["Qwen3-8B-6-layers:Q4_K_M"] = [PREFILL]
CASES |= {f"{name}:Q4_K_M": [PREFILL, DECODE] for name in ("Experts-1B-A400M", "Granite4-H-350M")}
LONG = 4096  # Tokens. Work this long is steady enough to be timed once.
KL_LIMIT = 0.005


def row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def table(*titles: str) -> list[str]:
    return [row(*titles), row(*["---"] * len(titles))]


def speed_cells(
    path: Path, work: Work, every_peer: list[Peer], peers: list[Peer], threads: int, rounds: int
) -> list[str]:
    """From our speed to our share of the machine's limit. `peers` are those that can run the model."""
    trial = Work(
        work.kind,
        max(min(work.tokens, 32) if work.kind == "prefill" else 16, work.tokens // 4),
        work.depth // 8,
    )
    best = {
        peer: max(peer.settings, key=functools.partial(peer.speed, path, threads, work=trial))
        for peer in peers
    }
    ours = []
    theirs: dict[Peer, list[float]] = {peer: [] for peer in peers}
    for _ in range(rounds if work.tokens + work.depth < LONG else 1):
        ours.append(rushlight_speeds(path, threads, work))
        for peer, setting in best.items():
            theirs[peer].append(peer.speed(path, threads, setting, work))

    speed = median(run[f"{work.kind}_tokens_per_second"] for run in ours)
    share = median(run[f"{work.kind}_share_of_limit"] for run in ours)
    others = [
        f"{median(theirs[peer]):.1f} (`{' '.join(best[peer])}`)" if peer in peers else "cannot run it"
        for peer in every_peer
    ]
    return [f"{speed:.1f}", *others, f"**{speed / max(map(median, theirs.values())):.2f}x**", f"{share:.0%}"]


def start_cells(path: Path, llama: Peer, threads: int, rounds: int) -> list[str]:
    """Launch to first token and exit, with the file in the page cache; and memory after a long prompt."""
    ours: Command = [RUSHLIGHT, "complete", path, "-t", threads, "--max-tokens", 1, "-p"]
    theirs: Command = [llama.folder / "llama-completion", "-m", path, "-t", threads, "-n", 1, "-p", "Hello"]
    theirs += ["-c", 512, "-no-cnv", "--no-warmup", "--no-repack"]
    turns = [
        [seconds_and_peak_bytes(command)[0] for command in (ours + ["Hello"], theirs)]
        for _ in range(2 * rounds)
    ]
    seconds, llama_seconds = map(median, zip(*turns, strict=True))
    peak = seconds_and_peak_bytes([*ours, " the" * PREFILL.tokens])[1]
    sizes = rushlight_speeds(path, threads, Work("decode", 1))
    allowed = 1.1 * sizes["weight_bytes"] + 100e6 + PREFILL.tokens * sizes["kv_bytes_per_token"]
    times = (seconds, llama_seconds, llama_seconds + 0.5 * path.stat().st_size / 1e9)
    return [f"{value:.2f}" for value in times] + [
        f"{value / 1e6:.0f}" for value in (sizes["weight_bytes"], peak, allowed)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama-cpp", type=Path, required=True, help="the folder with its built programs")
    parser.add_argument("--ik-llama-cpp", type=Path, required=True, help="the same")
    parser.add_argument("--models", nargs="+", default=list(CASES), metavar="NAME:TYPE")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    os.environ["PATH"] = f"{arguments.llama_cpp}{os.pathsep}{os.environ['PATH']}"  # For llama-quantize.
    peers = [llama_cpp(arguments.llama_cpp), ik_llama_cpp(arguments.ik_llama_cpp)]

    # In another process, since a child's peak memory starts from that of this one.
    with ProcessPoolExecutor(1) as pool:
        files = {model: pool.submit(model_file, *model.split(":")).result() for model in arguments.models}
    rows = []
    starts = table(
        "Model", "Start, s", "llama.cpp, s", "Allowed, s", "Weights, MB", "Peak, MB", "Allowed, MB"
    )
    for model, path in files.items():
        able = [peer for peer in peers if peer.runs(path)]
        for work in CASES.get(model, [PREFILL, DECODE]):
            rows.append(
                (model, work, speed_cells(path, work, peers, able, arguments.threads, arguments.rounds))
            )
            print(row(model, work, *rows[-1][2]), file=sys.stderr)
        if model.endswith("B:Q4_K_M"):
            starts.append(row(model, *start_cells(path, peers[0], arguments.threads, arguments.rounds)))

    # Last, for the same reason.
    errors = {model: mean_divergence(path) for model, path in files.items() if model.split(":")[0] in REAL}
    speeds = table("Model", "Work", "Rushlight", *(peer.name for peer in peers), "Ratio", "Of limit", "KL")
    speeds += [
        row(model, work, *cells, f"{errors[model]:.5f}" if model in errors else "-")
        for model, work, cells in rows
    ]
    print(*speeds, "", *starts, sep="\n")
    return int(any(error > KL_LIMIT for error in errors.values()))


if __name__ == "__main__":
    sys.exit(main())
