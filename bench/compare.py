"""Times Rushlight beside llama.cpp and ik_llama.cpp, and prints the tables of docs/performance.md.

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
    ik_llama_cpp,
    llama_cpp,
    rushlight_speeds,
    seconds_and_peak_bytes,
)
from fidelity import mean_divergence
from models import REAL, model_file

MODELS = ["SmolLM2-1.7B:Q4_K_M", "SmolLM2-1.7B:Q4_0", "SmolLM2-1.7B:Q8_0", "Qwen3-0.6B:Q4_K_M"]
MODELS += [f"{name}:Q4_K_M" for name in ("Gemma3-1B", "Qwen3.5-0.8B", "Granite4-H-350M", "Experts-1B-A400M")]
MODELS += ["Experts-1B-A400M:MXFP4_MOE"]
MODELS += [
    f"Qwen3-0.6B:{kind}"
    for kind in ("BF16", "Q4_1", "Q5_0", "Q5_1", "Q2_K", "Q3_K_M", "Q5_K_M", "Q6_K", "IQ4_NL", "IQ4_XS")
]
LENGTHS = {"prefill": 512, "decode": 64}
KL_LIMIT = 0.005


def row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def table(*titles: str) -> list[str]:
    return [row(*titles), row(*["---"] * len(titles))]


def speed_rows(
    path: Path, every_peer: list[Peer], threads: int, rounds: int
) -> tuple[list[list[str]], dict[str, float]]:
    """For prefill and for decode, the cells from our speed to our share of the machine's limit."""
    peers = [peer for peer in every_peer if peer.runs(path)]
    best = {
        (peer, work): max(
            peer.settings, key=functools.partial(peer.speed, path, threads, work=work, tokens=length // 4)
        )
        for peer in peers
        for work, length in LENGTHS.items()
    }
    ours: list[dict[str, float]] = []
    theirs: dict[tuple[Peer, str], list[float]] = {key: [] for key in best}
    for _ in range(rounds):
        ours.append(rushlight_speeds(path, threads, **LENGTHS))
        for (peer, work), setting in reversed(best.items()):
            theirs[peer, work].append(peer.speed(path, threads, setting, work, LENGTHS[work]))

    rows = []
    for work in LENGTHS:
        speed = median(run[f"{work}_tokens_per_second"] for run in ours)
        share = median(run[f"{work}_share_of_limit"] for run in ours)
        others = [
            f"{median(theirs[peer, work]):.1f} (`{' '.join(best[peer, work])}`)"
            if peer in peers
            else "cannot run it"
            for peer in every_peer
        ]
        ratio = speed / max(median(theirs[peer, work]) for peer in peers)
        rows.append([work, f"{speed:.1f}", *others, f"**{ratio:.2f}x**", f"{share:.0%}"])
    return rows, ours[0]


def start_cells(path: Path, llama: Peer, threads: int, rounds: int, sizes: dict[str, float]) -> list[str]:
    """Launch to first token and exit, with the file in the page cache; and memory after a long prompt."""
    ours: Command = [RUSHLIGHT, "complete", path, "-t", threads, "--max-tokens", 1, "-p"]
    theirs: Command = [llama.folder / "llama-completion", "-m", path, "-t", threads, "-n", 1, "-p", "Hello"]
    theirs += ["-c", 512, "-no-cnv", "--no-warmup", "--no-repack"]
    turns = [
        [seconds_and_peak_bytes(command)[0] for command in (ours + ["Hello"], theirs)]
        for _ in range(2 * rounds)
    ]
    seconds, llama_seconds = map(median, zip(*turns, strict=True))
    peak = seconds_and_peak_bytes([*ours, " the" * LENGTHS["prefill"]])[1]
    allowed = 1.1 * sizes["weight_bytes"] + 100e6 + LENGTHS["prefill"] * sizes["kv_bytes_per_token"]
    times = (seconds, llama_seconds, llama_seconds + 0.5 * path.stat().st_size / 1e9)
    return [f"{value:.2f}" for value in times] + [
        f"{value / 1e6:.0f}" for value in (sizes["weight_bytes"], peak, allowed)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama-cpp", type=Path, required=True, help="the folder with its built programs")
    parser.add_argument("--ik-llama-cpp", type=Path, required=True, help="the same")
    parser.add_argument("--models", nargs="+", default=MODELS, metavar="NAME:TYPE")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    os.environ["PATH"] = f"{arguments.llama_cpp}{os.pathsep}{os.environ['PATH']}"  # For llama-quantize.
    peers = [llama_cpp(arguments.llama_cpp), ik_llama_cpp(arguments.ik_llama_cpp)]

    # In another process, since a child's peak memory starts from that of this one.
    with ProcessPoolExecutor(1) as pool:
        files = {model: pool.submit(model_file, *model.split(":")).result() for model in arguments.models}
    rows = {}
    starts = table(
        "Model", "Start, s", "llama.cpp, s", "Allowed, s", "Weights, MB", "Peak, MB", "Allowed, MB"
    )
    for model, path in files.items():
        rows[model], sizes = speed_rows(path, peers, arguments.threads, arguments.rounds)
        starts.append(row(model, *start_cells(path, peers[0], arguments.threads, arguments.rounds, sizes)))
        print(model, *rows[model], starts[-1], sep="\n  ", file=sys.stderr)

    # Last, for the same reason.
    errors = {model: mean_divergence(path) for model, path in files.items() if model.split(":")[0] in REAL}
    speeds = table("Model", "Work", "Rushlight", *(peer.name for peer in peers), "Ratio", "Of limit", "KL")
    for model in files:
        speeds += [
            row(model, *cells, f"{errors[model]:.4f}" if model in errors else "-") for cells in rows[model]
        ]
    print(*speeds, "", *starts, sep="\n")
    return int(any(error > KL_LIMIT for error in errors.values()))


if __name__ == "__main__":
    sys.exit(main())
