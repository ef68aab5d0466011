"""Writes the wheel, the source distribution, the gems and the .deb to dist/, all from one compiled core.

The CUDA module has a wheel and a .deb of its own, in dist/cuda/.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build-dist"
DIST = ROOT / "dist"

# The source gem's specification, with the files under the working folder in place of the sources.
PRECOMPILED_GEM = """
require "rubygems/package"
spec = Gem::Specification.load(ARGV[0])
spec.extensions = []
spec.files = Dir["**/*"].select { File.file?(_1) }
spec.platform = Gem::Platform.new("#{Gem::Platform.local.cpu}-linux")
spec.required_ruby_version = "~> #{RbConfig::CONFIG["ruby_version"]}"
Gem::Package.build(spec, false, false, File.join(ARGV[1], spec.file_name))
"""


def run(*command: str | Path, folder: Path = ROOT) -> None:
    subprocess.run(command, cwd=folder, check=True)


def only(folder: Path, pattern: str) -> Path:
    (path,) = folder.glob(pattern)
    return path


def copyrights(libraries: Path) -> str:
    """The copyright files of the Debian packages that auditwheel took these libraries from."""
    names = [re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name) for library in libraries.iterdir()]
    owners = subprocess.check_output(
        ["dpkg-query", "--search", *(f"/*lib/*/{name}" for name in names)], text=True
    )
    packages = sorted({line.partition(":")[0] for line in owners.splitlines()})
    return "\n".join(
        f"==== {package} ====\n\n{Path('/usr/share/doc', package, 'copyright').read_text()}"
        for package in packages
    )


def with_libraries(wheel: Path, scratch: Path, *options: str) -> Path:
    """A wheel's files, with the libraries that they need under names that clash with no others."""
    run("auditwheel", "repair", *options, "--wheel-dir", scratch / "repaired", wheel)
    run("wheel", "unpack", "--dest", scratch / "unpacked", only(scratch, "repaired/*.whl"))
    files = only(scratch, "unpacked/*")
    libraries = only(files, "*.libs")
    (libraries / "COPYRIGHT").write_text(copyrights(libraries))
    return files


def python_packages(scratch: Path) -> None:
    """Also compiles what the other packages hold."""
    build = [sys.executable, "-m", "build", "--no-isolation"]
    run(*build, "--sdist", "--outdir", DIST)
    run(*build, "--wheel", "--outdir", scratch, f"-Cbuild-dir={BUILD}", "-Ccmake.define.RUSHLIGHT_RUBY=ON")
    run("wheel", "pack", "--dest-dir", DIST, with_libraries(only(scratch, "*.whl"), scratch))


def describe_wheel(files: Path, name: str, version: str, *fields: str) -> None:
    """Makes a folder of native files ready for `wheel pack`."""
    metadata = files / f"{name}-{version}.dist-info"
    metadata.mkdir(parents=True)
    platform = sysconfig.get_platform().replace("-", "_")
    (metadata / "WHEEL").write_text(f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-{platform}\n")
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *fields]
    (metadata / "METADATA").write_text("\n".join(lines) + "\n")


def gems(scratch: Path) -> None:
    specification = ROOT / "rushlight.gemspec"
    version = only(DIST, "*.whl").name.split("-")[1]
    run("gem", "build", specification, "--output", DIST / f"rushlight-{version}.gem")

    # auditwheel takes only wheels, so the extension travels in one.
    carrier = scratch / "carrier"
    describe_wheel(carrier, "candle", "0")
    shutil.copytree(BUILD / "ruby", carrier, dirs_exist_ok=True)
    run("strip", carrier / "candle/core.so")
    run("wheel", "pack", "--dest-dir", scratch, carrier)
    native = with_libraries(only(scratch, "*.whl"), scratch)

    gem = scratch / "gem"
    shutil.copytree(native, gem / "bindings/ruby/lib", ignore=shutil.ignore_patterns("*.dist-info"))
    for folder in ("bindings/ruby/lib", "bindings/ruby/sig"):
        shutil.copytree(ROOT / folder, gem / folder, dirs_exist_ok=True)
    for file in ("LICENSE", "README.md"):
        shutil.copy(ROOT / file, gem)
    run("ruby", "-e", PRECOMPILED_GEM, specification, DIST, folder=gem)


def debian_package(scratch: Path) -> None:
    run("cpack", "-B", scratch, folder=BUILD)
    shutil.copy(only(scratch, "*.deb"), DIST)


def cuda_packages(scratch: Path) -> None:
    if not shutil.which("nvcc", path=os.environ["PATH"] + ":/usr/local/cuda/bin"):
        print("nvcc was not found, so there are no CUDA packages")
        return
    run("cmake", "--build", BUILD, "--target", "rushlight_cuda")
    module = only(BUILD, "rushlight-cuda/module-*.so")
    version = module.stem.removeprefix("module-")
    cuda = re.findall(
        r"libcublasLt\.so\.(\d+)", subprocess.check_output(["objdump", "-p", module], text=True)
    )[0]
    summary = "Runs Rushlight's models on an NVIDIA GPU"
    out = DIST / "cuda"
    out.mkdir()

    files = scratch / "wheel"
    needs = [f"Requires-Dist: {package}" for package in (f"rushlight=={version}", f"nvidia-cublas=={cuda}.*")]
    describe_wheel(files, "rushlight_cuda", version, f"Summary: {summary}", *needs)
    folder = shutil.copytree(module.parent, files / "rushlight/rushlight-cuda")
    run("strip", *folder.iterdir())
    run("wheel", "pack", "--dest-dir", scratch, files)
    repaired = with_libraries(
        only(scratch, "*.whl"), scratch, "--exclude=libcuda.so.1", f"--exclude=libcublasLt.so.{cuda}"
    )
    run("wheel", "pack", "--dest-dir", out, repaired)

    # The probe needs no library that the command does not.
    root = scratch / "deb"
    shutil.copytree(folder, root / "usr/lib/rushlight-cuda")
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    (root / "DEBIAN").mkdir()
    (root / "DEBIAN/control").write_text(
        f"Package: rushlight-cuda\nVersion: {version}\nArchitecture: {architecture}\nSection: science\n"
        f"Maintainer: The Rushlight authors\nDepends: rushlight (= {version})\nDescription: {summary}\n"
    )
    run("dpkg-deb", "--root-owner-group", "--build", root, out)


def main() -> None:
    os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    shutil.rmtree(DIST, ignore_errors=True)
    for make in (python_packages, gems, debian_package, cuda_packages):
        with tempfile.TemporaryDirectory() as scratch:
            make(Path(scratch))
    for package in sorted(DIST.rglob("*.*")):
        print(f"{package.stat().st_size / 1e6:6.1f} MB  {package.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
