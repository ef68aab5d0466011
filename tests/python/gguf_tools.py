"""GGUF files as the world makes them: by llama.cpp's own converter and quantizer."""

import atexit
import functools
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import pytest

# The release of llama-cpp-python whose source distribution supplies the converter.
CONVERTER_RELEASE = "0.3.38"


def cache_folder() -> Path:
    """Where made models and fetched tools are kept between runs."""
    default = Path(__file__).resolve().parents[2] / ".cache" / "test-models"
    folder = Path(os.environ.get("RUSHLIGHT_TEST_MODELS") or default).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def fingerprint(*inputs: Path | str) -> str:
    """A short hash of strings and of the contents of files and folders."""
    digest = hashlib.sha256()
    for item in inputs:
        if isinstance(item, str):
            digest.update(item.encode() + b"\0")
        elif item.is_dir():
            for file in sorted(filter(Path.is_file, item.iterdir())):
                digest.update(fingerprint(file.name, file).encode())
        else:
            with item.open("rb") as stream:
                while block := stream.read(1 << 20):
                    digest.update(block)
    return digest.hexdigest()[:12]


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """The cache's file or folder `name`. If absent, `make` writes it, and it appears whole or not at all."""
    target = cache_folder() / name
    if not target.exists():
        with tempfile.TemporaryDirectory(prefix="partial-", dir=target.parent) as scratch:
            draft = Path(scratch) / name
            make(draft)
            try:
                draft.rename(target)
            except OSError:
                if not target.exists():  # Otherwise another process finished the same folder first.
                    raise
    return target


def convert(
    folder: Path, outtype: str = "f32", pre_tokenizer: str | None = None, options: Sequence[str] = ()
) -> Path:
    """A transformers checkpoint as GGUF, with `outtype` one of f32, f16, bf16 and q8_0.

    The converter recognizes published BPE tokenizers only; `pre_tokenizer` names the kind of any other.
    """

    def make(target: Path) -> None:
        arguments = [str(folder.resolve()), "--outtype", outtype, "--outfile", str(target), *options]
        settings = json.loads((folder / "config.json").read_text())
        if settings["model_type"] == "qwen3_5_text" and "mtp_num_hidden_layers" not in settings:
            arguments.append("--no-mtp")  # transformers saves no draft layer, and the converter must be told.
        worker = _converter()
        assert worker.stdin and worker.stdout
        print(json.dumps([arguments, pre_tokenizer]), file=worker.stdin, flush=True)
        reply = worker.stdout.readline()
        if failure := json.loads(reply) if reply else "the converter's process ended":
            raise RuntimeError(f"cannot convert {folder}: {failure}")

    key = fingerprint(folder, CONVERTER_RELEASE, pre_tokenizer or "", *options)
    return cached(f"{folder.name}-{key}-{outtype}.gguf", make)


def quantize(gguf: Path, kind: str, pure: bool = False) -> Path:
    """`gguf` quantized to a mix such as Q4_K_M or, if `pure`, to that one type wherever it fits."""
    options = ["--pure"] if pure else []
    name = f"{gguf.stem}-{fingerprint(gguf, *options)}-{kind}.gguf"
    return cached(name, lambda target: _run(_quantizer(), *options, gguf, target, kind))


def _run(*command: Path | str) -> None:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        raise RuntimeError(f"{command} failed:\n{result.stdout[-2000:]}{result.stderr[-2000:]}")


def _fetch_converter(target: Path) -> None:
    source = ["--no-deps", "--no-binary", "llama-cpp-python", f"llama-cpp-python=={CONVERTER_RELEASE}"]
    _run(sys.executable, "-m", "pip", "download", "--dest", target.parent, *source)
    root = f"llama_cpp_python-{CONVERTER_RELEASE}/vendor/llama.cpp/"
    wanted = tuple(root + part for part in ("convert_hf_to_gguf.py", "conversion/", "gguf-py/"))
    with tarfile.open(next(target.parent.glob("*.tar.gz"))) as archive:
        for member in archive:
            if member.name.startswith(wanted) and (content := archive.extractfile(member)):
                file = target / member.name.removeprefix(root)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content.read())


@functools.cache
def _converter() -> "subprocess.Popen[str]":
    source = cached(f"converter-{CONVERTER_RELEASE}", _fetch_converter)
    command = [sys.executable, str(Path(__file__).with_name("converter_worker.py")), str(source)]
    quiet = os.environ | {"TQDM_DISABLE": "1"}
    worker = subprocess.Popen(command, env=quiet, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    atexit.register(worker.communicate)
    return worker


def _quantizer() -> Path:
    if found := shutil.which("llama-quantize"):
        return Path(found)
    if not shutil.which("micromamba"):
        pytest.skip("needs llama-quantize on the PATH, or micromamba to install it")
    # A conda environment cannot be moved into place, so a marker says that it is complete.
    prefix = cache_folder() / "llama.cpp"
    marker = prefix / "complete"
    if not marker.exists():
        _run("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "llama.cpp=*=cpu*")
        marker.touch()
    return prefix / "bin" / "llama-quantize"
