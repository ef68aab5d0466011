"""Tab completion, in each real shell."""

import os
import shutil

import pexpect
import pytest

from manual import ROOT, output

COMPLETIONS = ROOT / "apps/cli/completions"
CASES = [
    ("rushlight perp", "rushlight perplexity"),
    ("rushlight --vers", "rushlight --version"),
    ("rushlight chat --no-dr", "rushlight chat --no-draft"),
    ("rushlight chat some-org/", "rushlight chat some-org/some-model"),
    ("rushlight chat local", "rushlight chat local.gguf"),
]


@pytest.fixture
def place(tmp_path):
    """A folder with a file in it, and a cache with a model in it."""
    repository = tmp_path / "hub/models--some-org--some-model"
    commit = "a" * 40
    (repository / "snapshots" / commit).mkdir(parents=True)
    (repository / "snapshots" / commit / "config.json").write_text("{}")
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    (tmp_path / "local.gguf").touch()
    shutil.copy(COMPLETIONS / "rushlight.zsh", tmp_path / "_rushlight")
    path = f"{ROOT / 'build'}:{os.environ['PATH']}"
    environment = {"PATH": path, "HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path / "hub"), "TERM": "dumb"}
    return {"cwd": tmp_path, "env": environment}


@pytest.mark.parametrize(
    "shell, set_up",
    [
        pytest.param(
            "bash --norc",
            f". /usr/share/bash-completion/bash_completion; . {COMPLETIONS}/rushlight.bash",
            id="bash",
        ),
        pytest.param(
            "zsh -f",
            "bindkey -e; fpath+=(~); autoload compinit; compinit -u",
            id="zsh",
            marks=pytest.mark.release,
        ),
    ],
)
def test_tab(shell, set_up, place):
    with pexpect.spawn(shell, encoding="utf-8", timeout=60, **place) as terminal:
        terminal.sendline(f"{set_up}; PS1=ready'> '")
        for typed, completed in CASES:
            terminal.expect_exact("ready> ")
            terminal.sendline(f"{typed}\t\x01echo $((1 + 1)): ")  # Ctrl-A goes to the line's start.
            terminal.expect(r"2: (.*?)\r\n")
            assert terminal.match[1] == completed


@pytest.mark.release
@pytest.mark.parametrize("typed, completed", CASES)
def test_fish(typed, completed, place):
    offered = output("fish", "-c", f"source {COMPLETIONS}/rushlight.fish; complete -C '{typed}'", **place)
    assert offered.split()[0] == completed.split()[-1]
