"""The README's examples run, each through what `cmake --install` or the build gives its language."""

import os
import re
import sys

import pytest

import rushlight as rl
from fidelity import SMALL
from manual import ROOT, example, output, write_cpp_project
from server_fixtures import Server

BUILD = ROOT / "build"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    output("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def test_shell(prefix, tmp_path):
    *lines, serve = example("README.md", "sh", "rushlight chat").splitlines()
    path = f"{prefix / 'bin'}:{os.environ['PATH']}"
    printed = output("sh", "-ec", "\n".join(lines), cwd=tmp_path, env=os.environ | {"PATH": path})
    assert "Paris" in printed and "PER" in printed
    assert (tmp_path / "vectors.txt").stat().st_size > 384

    # The last line does not return, and its port may be taken.
    assert serve.startswith("rushlight serve $model  ")
    with Server(SMALL) as server:
        assert "<title>Rushlight" in server.call("/")


def test_python():
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    assert "Paris" in output(sys.executable, "-c", example("README.md", "python"), env=environment)


def test_ruby():
    paths = [f"-I{ROOT / 'bindings/ruby/lib'}", f"-I{BUILD / 'ruby'}"]
    assert "Paris" in output("ruby", *paths, "-e", example("README.md", "ruby"))


def test_cpp(prefix, tmp_path):
    write_cpp_project(tmp_path)
    output("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    output("cmake", "--build", tmp_path / "build")
    assert "Paris" in output(tmp_path / "build/app")


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
        for target in re.findall(r"\]\(([^):#]+)[)#]", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_changelog_begins_with_this_version():
    assert re.search(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1] == rl.__version__
