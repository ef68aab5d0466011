"""Runs the benchmarks, writes their tables into docs/performance.md, and draws its chart."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

from matplotlib import pyplot

from engines import Command
from models import model_file

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "performance.md"
SCHEMAS = ROOT.parent / "shared/data/real-schemas/schemas.jsonl"

# Each bar shows the first ratio in the row that begins so.
BARS = {
    "Prefill, 1.7B Q4_K_M": "SmolLM2-1.7B:Q4_K_M | prefill 512",
    "Prefill, 0.6B Q4_K_M": "Qwen3-0.6B:Q4_K_M | prefill 512",
    "Prefill, 135M Q8_0": "SmolLM2-135M:Q8_0 | prefill 512",
    "Plain decode, 1.7B Q4_K_M": "SmolLM2-1.7B:Q4_K_M | decode",
    "Plain decode, 0.6B Q4_K_M": "Qwen3-0.6B:Q4_K_M | decode",
    "8 streams, 1.7B Q4_K_M": "8",
    "Server, against llama.cpp's": "Requests per second",
    "Embedding, against ONNX Runtime": "MiniLM-L6 | mixed",
    "Reranking, against ONNX Runtime": "L12 reranker | mixed",
}


def commands(llama_cpp: Path, ik_llama_cpp: Path) -> dict[str, Command]:
    def script(name: str, *arguments: str | Path) -> Command:
        return [sys.executable, ROOT / "bench" / f"{name}.py", *arguments]

    llama: list[str | Path] = ["--llama-cpp", llama_cpp]
    ruby: Command = ["ruby", "-I", ROOT / "build/ruby", "-I", ROOT / "bindings/ruby/lib"]
    return {
        "compare": script("compare", *llama, "--ik-llama-cpp", ik_llama_cpp),
        "serving": script("serving", *llama, "--ik-llama-cpp", ik_llama_cpp),
        "encoders": script("encoders"),
        "masks": script("masks", SCHEMAS),
        "constrained": script("constrained", "--no-draft"),
        "server": script("server", *llama),
        "vision": script("vision", *llama),
        "ruby": [*ruby, ROOT / "bench/ruby_overhead.rb"],
        "balance": [ROOT / "build/tests/balance", model_file("Qwen3-0.6B", "Q4_K_M")],
    }


def write_tables(name: str, output: str) -> None:
    """Each table takes the place of the next one that is marked with the benchmark's name."""
    tables = iter(re.findall(r"(?:^\|.*\n)+", output, re.MULTILINE))
    marked = rf"(<!-- {name} -->\n)(?:\|.*\n)*"
    PAGE.write_text(re.sub(marked, lambda place: place[1] + next(tables), PAGE.read_text()))


def draw_chart() -> None:
    page = PAGE.read_text()
    ratios = [
        float(re.findall(rf"^\| {re.escape(start)} \|.*?\*\*([\d.]+)x", page, re.MULTILINE)[0])
        for start in BARS.values()
    ]
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.family": "sans-serif"})
    figure, axes = pyplot.subplots(figsize=(7.5, 0.33 * len(BARS) + 0.7), layout="constrained")
    axes.bar_label(axes.barh(list(BARS), ratios, color="#d9822b"), fmt="%.2fx", padding=3)
    axes.axvline(1, color="#444", linewidth=1)
    axes.set(xlabel="Speed, where the faster peer is 1", xlim=(0, 1.12 * max(ratios)))
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(PAGE.with_suffix(".svg"), metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama-cpp", type=Path, required=True, help="the folder with its built programs")
    parser.add_argument("--ik-llama-cpp", type=Path, required=True, help="the same")
    parser.add_argument("--only", nargs="*", metavar="NAME", help="of the benchmarks to run; all by default")
    arguments = parser.parse_args()
    every = commands(arguments.llama_cpp, arguments.ik_llama_cpp)
    for name in every if arguments.only is None else arguments.only:
        output = subprocess.check_output(list(map(str, every[name])), text=True)
        print(output, flush=True)
        write_tables(name, output)
    draw_chart()


if __name__ == "__main__":
    main()
