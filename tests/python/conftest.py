import os
import signal
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

# A shell starts a background job with Ctrl-C ignored, and several tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Expected values are the CPU's, also on a machine with a GPU.
os.environ["CUDA_VISIBLE_DEVICES"] = ""


@pytest.fixture(scope="session")
def shared_data():
    """The folder of outside test files, which is kept beside the repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"outside test files are absent: {folder}")
    return folder
