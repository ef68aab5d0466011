"""The examples in the README and the manual, ready to run."""

import re
import subprocess
from pathlib import Path

from fidelity import LARGE, SMALL

ROOT = Path(__file__).resolve().parents[2]


def example(page: str, language: str, containing: str = "") -> str:
    """The first such block of a page, with the small chat model in place of the large one."""
    blocks = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    return next(block for block in blocks if containing in block).replace(LARGE, SMALL)


def output(*command, **options) -> str:
    return subprocess.check_output(command, text=True, stdin=subprocess.DEVNULL, **options)


def write_cpp_project(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "main.cpp").write_text(example("README.md", "cpp"))
    (folder / "CMakeLists.txt").write_text(example("docs/cpp.md", "cmake", "find_package"))
