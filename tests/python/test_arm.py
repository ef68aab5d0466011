"""The NEON level, cross-compiled and run under emulation."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from fidelity import divergences
from gguf_tools import cached, fingerprint
from tiny_models import build_gguf, prompt, reference_logits

pytestmark = pytest.mark.release

ROOT = Path(__file__).resolve().parents[2]
LIBRARIES = """libboost-json1.81-dev libcurl4-openssl-dev libfmt-dev libgmock-dev libjpeg62-turbo-dev
libpcre2-dev libpng-dev libssl-dev libstdc++-12-dev libutf8proc-dev libwebp-dev"""


def unpack_libraries(root):
    """Debian's Arm packages, fetched by an apt with its own state so that the system is left alone."""
    state = root.parent / "apt"
    for name in ("lists/partial", "archives/partial"):
        (state / name).mkdir(parents=True)
    settings = {"APT::Architecture": "arm64", "APT::Architectures": "arm64", "Dir::State::status": os.devnull}
    settings |= {"Dir::State": state, "Dir::Cache": state, "Debug::NoLocking": "true"}
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run(
        [*apt, "install", "--download-only", "--no-install-recommends", *LIBRARIES.split()], check=True
    )
    for package in state.glob("archives/*.deb"):
        subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
    for link in root.rglob("*"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))


@pytest.fixture(scope="module")
def run_on_arm():
    root = cached(f"arm64-{fingerprint(LIBRARIES)}", unpack_libraries)
    folder = ROOT / "build" / "arm64"
    settings = {"SYSTEM_NAME": "Linux", "SYSTEM_PROCESSOR": "aarch64", "SYSROOT": root}
    settings |= {"CXX_COMPILER": "aarch64-linux-gnu-g++", "BUILD_TYPE": "None", "CXX_FLAGS": "-Wno-psabi"}
    options = [f"-DCMAKE_{name}={value}" for name, value in settings.items()]
    options += ["-DRUSHLIGHT_CLI=OFF", "-DRUSHLIGHT_TESTS=ON"]
    packages = {
        "PKG_CONFIG_SYSROOT_DIR": root,
        "PKG_CONFIG_LIBDIR": root / "usr/lib/aarch64-linux-gnu/pkgconfig",
    }
    subprocess.run(
        ["cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", *options], env=os.environ | packages, check=True
    )

    def run(processor, program, *arguments, **environment):
        subprocess.run(["cmake", "--build", folder, "--target", program], check=True)
        command = ["qemu-aarch64", "-L", root, "-cpu", processor, folder / "tests" / program, *arguments]
        return subprocess.check_output(command, env=os.environ | environment)

    return run


def test_the_op_suite(run_on_arm):
    assert b"/neon (" in run_on_arm("neoverse-n1", "backend_test", "--gtest_filter=*/neon")


@pytest.mark.parametrize(
    ("processor", "level", "outtype"),
    [("neoverse-n1", "neon", "f32"), ("neoverse-n1", "neon", "q8_0"), ("cortex-a72", "", "q8_0")],
)
def test_a_tiny_model(run_on_arm, processor, level, outtype):
    """The Cortex-A72 has no dot product, and so takes the portable level."""
    output = run_on_arm(
        processor,
        "write_logits",
        build_gguf("llama", outtype),
        *map(str, prompt("llama")),
        RUSHLIGHT_ISA=level,
    )
    expected = reference_logits("llama")
    found = np.frombuffer(output, np.float32).reshape(expected.shape)
    assert np.median(divergences(expected, found)) < (0.001 if outtype == "f32" else 0.02)
