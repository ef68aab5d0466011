"""Runs clang-tidy on the build's sources, or on those under the given paths.

What has passed before with the same contents is skipped.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rushlight-tidy"
TIDY = "clang-tidy-22"


def fingerprint(entry: dict[str, str]) -> str:
    """Of the command, the settings, and each of this project's files that the source includes."""
    command = re.sub(r" -o \S+ -c ", " -MM ", entry["command"])
    rule = subprocess.check_output(command, shell=True, cwd=entry["directory"], text=True)
    digest = hashlib.sha256((TIDY + command.replace(str(ROOT), "")).encode())
    for path in [str(ROOT / ".clang-tidy"), *shlex.split(rule.replace("\\\n", ""))[1:]]:
        digest.update(Path(entry["directory"], path).read_bytes())
    return digest.hexdigest()


def passes(entry: dict[str, str]) -> bool:
    marker = PASSED / fingerprint(entry)
    if marker.exists():
        return True
    # A database of this entry alone, since the kernels appear once for each instruction set.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "compile_commands.json").write_text(json.dumps([entry]))
        result = subprocess.run(
            [TIDY, "--quiet", "-p", folder, entry["file"]], capture_output=True, text=True
        )
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    marker.touch()
    return True


def main() -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    database = json.loads((ROOT / "build" / "compile_commands.json").read_text())
    wanted = [Path(path).resolve() for path in sys.argv[1:]] or [ROOT]
    ours = [
        entry
        for entry in database
        if "site-packages" not in entry["file"] and any(map(Path(entry["file"]).is_relative_to, wanted))
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, ours))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
