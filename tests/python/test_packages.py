"""Each way to install, tried outside the checkout by running the README's example on a real model."""

import os
import re
import shlex
import shutil
import sys
import tarfile
import zipfile

import pytest

import rushlight as rl
from fidelity import SMALL
from manual import ROOT, example, output, write_cpp_project

pytestmark = pytest.mark.release

VERSION = rl.__version__
COUNTING = ["complete", SMALL, "-p", "1, 2, 3,", "--temperature", "0", "--stop", ","]
# With ccache, a build from source reuses the checkout's objects, if --basetemp is under its base_dir.
CACHED = {"CMAKE_CXX_COMPILER_LAUNCHER": "ccache", "CMAKE_GENERATOR": "Ninja", "CXX": "c++"}
ENVIRONMENT = os.environ | (CACHED if shutil.which("ccache") else {})
ENVIRONMENT.pop("PYTHONPATH", None)
OUR_LIBRARIES = r"lib(boost_json|curl|fmt|jpeg|pcre2-8|png16|utf8proc|webp)"


@pytest.fixture(scope="module")
def package():
    """Finds one file that `make dist` wrote."""
    output(sys.executable, ROOT / "tools/dist.py", env=ENVIRONMENT)

    def find(pattern):
        (path,) = (ROOT / "dist").glob(pattern)
        return path

    return find


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree's files."""
    folder = tmp_path_factory.mktemp("repository")
    output("git", "init", "--quiet", folder)
    git = ["git", f"--git-dir={folder / '.git'}", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    output(*git, f"--work-tree={ROOT}", "add", "--all", cwd=ROOT)
    output(*git, "commit", "--quiet", "--message=Everything", cwd=folder)
    output(*git, "reset", "--quiet", "--hard", cwd=folder)
    return folder


def foreign_libraries(program):
    """Those of our dependencies that a program asks the system for."""
    return re.findall(rf"\[{OUR_LIBRARIES}\.so", output("readelf", "--dynamic", program))


def check_pip_install(requirement, folder):
    options = {
        "cwd": folder,
        "env": ENVIRONMENT | {"TMPDIR": str(folder), "HF_HUB_CACHE": str(folder / "hub")},
    }
    output(sys.executable, "-m", "venv", folder)
    output(folder / "bin/pip", "install", "--quiet", "--no-cache-dir", requirement, **options)
    # The cache is empty, so this also downloads.
    assert "Paris" in output(folder / "bin/python", "-c", example("README.md", "python"), **options)
    assert output(folder / "bin/rushlight", "--version") == f"{VERSION}\n"
    assert output(folder / "bin/rushlight", *COUNTING, **options).strip() == "4"


def test_wheel(package, tmp_path):
    wheel = package(f"rushlight-{VERSION}-*manylinux*.whl")
    assert "rushlight.libs/COPYRIGHT" in zipfile.ZipFile(wheel).namelist()
    check_pip_install(wheel, tmp_path)
    (module,) = tmp_path.glob("lib/*/site-packages/rushlight/_core*.so")
    assert not foreign_libraries(module)


def test_source_distribution_holds_the_repository(package, repository):
    with tarfile.open(package(f"rushlight-{VERSION}.tar.gz")) as archive:
        held = {name.partition("/")[2] for name in archive.getnames()}
    assert held == {"PKG-INFO", *output("git", "ls-files", cwd=repository).splitlines()}


def test_pip_install_from_git(repository, tmp_path):
    check_pip_install(f"git+file://{repository}", tmp_path)


@pytest.mark.parametrize("name", [f"{VERSION}-*-linux", VERSION], ids=["precompiled", "source"])
def test_gem(package, name, tmp_path):
    options = {"cwd": tmp_path, "env": ENVIRONMENT | {"GEM_HOME": str(tmp_path)}}
    output("gem", "install", "--local", "--no-document", package(f"rushlight-{name}.gem"), **options)
    assert "Paris" in output("ruby", "-e", example("README.md", "ruby"), **options)
    if name != VERSION:
        assert not foreign_libraries(*tmp_path.glob("gems/**/core.so"))


def test_gemfile_with_git(repository, tmp_path):
    (tmp_path / "Gemfile").write_text(f'gem "rushlight", git: "file://{repository}"\n')
    options = {"cwd": tmp_path, "env": ENVIRONMENT | {"BUNDLE_PATH": str(tmp_path / "gems")}}
    output("bundle", "install", **options)
    assert "Paris" in output("bundle", "exec", "ruby", "-e", example("README.md", "ruby"), **options)


class BareRoot:
    """A minimal Debian 12, with the small chat model in its cache."""

    def __init__(self, folder):
        self.folder = folder
        output("debootstrap", "--variant=minbase", "bookworm", folder)
        cached = rl.locate(SMALL).parents[1]
        snapshots = folder / "root/.cache/huggingface/hub" / cached.name
        shutil.copytree(cached, snapshots, ignore=shutil.ignore_patterns("blobs"))

    def run(self, script):
        environment = {"PATH": "/usr/sbin:/usr/bin", "HOME": "/root", "DEBIAN_FRONTEND": "noninteractive"}
        isolated = ["unshare", "--fork", "--pid", "--mount-proc", f"--root={self.folder}"]
        return output(*isolated, "sh", "-ec", script, env=environment)

    def install(self, packages):
        self.run(f"apt-get -qq update; apt-get -qq install --no-install-recommends {packages}")


@pytest.fixture
def root(tmp_path):
    if os.geteuid() != 0:
        pytest.skip("debootstrap needs root")
    return BareRoot(tmp_path)


def test_debian_package_in_a_bare_root(root, package, tmp_path):
    shutil.copy(package(f"rushlight_{VERSION}_*.deb"), tmp_path / "rushlight.deb")
    root.install("/rushlight.deb")
    assert root.run(f"rushlight {shlex.join(COUNTING)}").strip() == "4"
    assert (tmp_path / "usr/share/bash-completion/completions/rushlight").exists()

    write_cpp_project(tmp_path / "app")
    root.install("cmake g++ make")
    assert "Paris" in root.run("cd /app; cmake -B build >&2; cmake --build build >&2; build/app")


def test_make_chat_in_a_bare_root(root, repository, tmp_path):
    shutil.copytree(repository, tmp_path / "source")
    root.install("make")
    question = shlex.quote("--temperature 0 -p 'What is the capital of France?'")
    assert "Paris" in root.run(f"cd /source; make chat MODEL={SMALL} ARGS={question}")
