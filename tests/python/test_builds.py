"""Other builds of the same sources."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tiny_models import build

ROOT = Path(__file__).resolve().parents[2]


def test_kernels_share_no_code_between_instruction_sets():
    """A weak symbol could be linked in place of its baseline twin, and fault on an older processor."""
    objects = list((ROOT / "build").glob("src/CMakeFiles/rushlight_avx*.dir/**/*.o"))
    assert len(objects) == 3
    for file in objects:
        symbols = subprocess.check_output(["nm", "--defined-only", "--extern-only", "-C", file], text=True)
        assert re.fullmatch(r"\w+ D rushlight::cpu::\w+_kernels\n", symbols), symbols


def test_a_build_that_lacks_libraries_names_their_packages(tmp_path):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("fmt", "CURL")]
    result = subprocess.run(
        ["cmake", "-S", ROOT, "-B", tmp_path, "-DRUSHLIGHT_CLI=OFF", *hidden],
        env=os.environ | {"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": ""},
        capture_output=True,
        text=True,
    )
    assert result.returncode != 0
    names = "libcurl4-openssl-dev libfmt-dev libpcre2-dev libutf8proc-dev"
    assert f"apt-get install {names}\n" in re.sub(r"lib(jpeg|png|webp)-dev\s+", "", result.stderr)


def test_the_makefile_installs_every_package_that_cmake_asks_for():
    asked = re.findall(r"^ *need\((\S+)", (ROOT / "cmake/dependencies.cmake").read_text(), re.MULTILINE)
    assert asked and set(asked) <= set((ROOT / "Makefile").read_text().split())


@pytest.mark.release
def test_many_callers_under_thread_sanitizer():
    folder = ROOT / "build" / "thread-sanitizer"
    flags = ["-DCMAKE_BUILD_TYPE=None", "-DCMAKE_CXX_FLAGS=-fsanitize=thread", "-DRUSHLIGHT_TESTS=ON"]
    subprocess.run(["cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", *flags], check=True)
    subprocess.run(["cmake", "--build", folder, "--target", "many_callers"], check=True)
    models = [build(name) for name in ("llama", "gemma3", "qwen3-moe", "qwen3.5")]
    # ThreadSanitizer needs its address ranges free, which wide randomization does not promise.
    subprocess.run(["setarch", "-R", folder / "tests" / "many_callers", *models], check=True)


def test_many_callers_through_the_cpp_api():
    subprocess.run([ROOT / "build" / "tests" / "many_callers", build("gemma3"), build("qwen3.5")], check=True)
