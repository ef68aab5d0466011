"""The manual's Ray Data job, on a local cluster."""

import os
import sys

import numpy as np
import pytest

import rushlight as rl
from fidelity import SMALL, real_text
from manual import ROOT, example, output
from server_fixtures import ENCODERS

START = """import ray
ray.init(num_cpus=6, object_store_memory=200_000_000, include_dashboard=False)
"""
# In a network of its own, which has only a loopback address.
ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]


@pytest.mark.release
def test_results_equal_those_of_one_process(tmp_path):
    import pyarrow
    import pyarrow.parquet

    texts = [sentence[:40] for sentence in real_text().split(". ")[:32]]
    vectors = rl.Embedder(ENCODERS["embedder"]).embed(texts)
    conversations = [[{"role": "user", "content": text}] for text in texts]
    replies = rl.LanguageModel(SMALL).chat_batch(conversations, seed=1, max_tokens=16)

    table = pyarrow.table({"index": range(len(texts)), "text": texts})
    (tmp_path / "texts").mkdir()
    for start in (0, 16):  # A file for each actor.
        pyarrow.parquet.write_table(table.slice(start, 16), tmp_path / f"texts/{start}.parquet")
    # Without this file, Ray asks the clouds' metadata services where it is, even with statistics off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    environment = os.environ | {
        "HOME": str(tmp_path),
        "HF_HUB_CACHE": str(rl.locate(SMALL).parents[2]),
        "HF_HUB_OFFLINE": "1",
        "PYTHONPATH": str(ROOT / "build/python"),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, keeps Ray to the loopback address.
        "RAY_USAGE_STATS_ENABLED": "0",
        # On a busy machine its workers would starve or start late, and it would start ever more.
        "RAY_worker_niceness": "0",
        "RAY_worker_register_timeout_seconds": "600",
    }
    job = START + example("docs/scaling.md", "python")
    output(*ISOLATED, sys.executable, "-c", job, cwd=tmp_path, env=environment, timeout=900)

    results = pyarrow.parquet.read_table(tmp_path / "results").sort_by("index").to_pydict()
    assert results["text"] == texts
    assert results["answer"] == [reply.text for reply in replies]
    np.testing.assert_array_equal(np.array(results["vector"], np.float32), vectors)
