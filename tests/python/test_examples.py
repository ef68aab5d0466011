"""The programs in examples/, run as their users run them."""

import contextlib
import json
import os
import runpy
import sqlite3
import subprocess
import sys

import pytest
from PIL import Image, ImageDraw

from fidelity import SMALL
from manual import ROOT
from scripted_models import Stage

EXAMPLES = ROOT / "examples"


def run(program, *arguments):
    return subprocess.run(
        [sys.executable, EXAMPLES / program, *arguments],
        env=os.environ | {"PYTHONPATH": str(ROOT / "build/python")},
        capture_output=True,
        text=True,
    )


def test_a_question_is_answered_from_the_document_that_holds_it(tmp_path):
    (tmp_path / "our café").mkdir()
    (tmp_path / "our café/Cat.TXT").write_bytes(
        "\ufeffWe open at nine.\r\n\r\nThe name of the office cat is Marmaduke.".encode()
    )
    (tmp_path / "trains.md").write_text("".join(f"Train {number} leaves hourly.\n\n" for number in range(40)))
    (tmp_path / "logo.png").write_bytes(b"\x89PNG")
    result = run("ask_documents.py", tmp_path, "What is the name of the office cat?", "--model", SMALL)
    answer, _, sources = result.stdout.partition("Sources:\n")
    assert "Marmaduke" in answer, result.stderr
    assert sources.splitlines()[0].strip() == "our café/Cat.TXT"


def test_a_document_that_is_not_utf8_is_named(tmp_path):
    (tmp_path / "old.txt").write_bytes("café".encode("latin-1"))
    result = run("ask_documents.py", tmp_path, "Where?")
    assert result.returncode == 1 and "old.txt is not UTF-8" in result.stderr


@pytest.mark.parametrize("name", ["note.txt", pytest.param("poster.PNG", marks=pytest.mark.release)])
def test_an_event_is_extracted(name, tmp_path):
    file = tmp_path / name
    if file.suffix == ".txt":
        file.write_text("The Lantern Festival will be held in Lisbon in 2031.", encoding="utf-8-sig")
    else:
        poster = Image.new("RGB", (512, 200), "white")
        ImageDraw.Draw(poster).text((30, 30), "Lantern Festival\nLisbon, 2031", "black", font_size=56)
        poster.save(file)
    result = run("extract_events.py", file)
    assert result.returncode == 0, result.stderr
    event = json.loads(result.stdout)
    assert (event["file"], event["city"], event["year"]) == (str(file), "Lisbon", 2031)
    assert "Lantern" in event["title"]


@pytest.fixture
def shop(tmp_path):
    file = tmp_path / "a shop?.sqlite"
    with contextlib.closing(sqlite3.connect(file)) as connection:
        connection.executescript("CREATE TABLE stock (item, count); INSERT INTO stock VALUES ('wick', 7)")
    return file


def test_the_agent_runs_a_query_and_shows_the_model_its_rows(shop, tmp_path):
    agent = runpy.run_path(EXAMPLES / "database_agent.py")
    database, question, sql = agent["Database"](shop), "How many wicks?", "SELECT count FROM stock"
    messages, options = agent["opening"](database, question), {"tools": [database.query]}
    call = json.dumps([{"name": "query", "arguments": {"sql": sql}}])
    stage = Stage(tmp_path).add(
        [f"<tool_call>{call}</tool_call>"], messages, tool_choice="required", **options
    )
    reply = stage.load().chat(messages, tool_choice="required", **options)
    result = {"role": "tool", "tool_call_id": reply.tool_calls[0]["id"], "name": "query", "content": "(7,)"}
    stage.add(["Seven."], [*messages, reply.message, result], **options).load()

    finished = run("database_agent.py", shop, question, "--model", stage.folder)
    assert (finished.stdout, finished.stderr) == ("Seven.\n", f"> {sql!r}\n")


def test_the_agents_queries_can_only_read_a_little(shop, tmp_path):
    before = shop.read_bytes()
    database = runpy.run_path(EXAMPLES / "database_agent.py")["Database"](shop)
    for sql in (
        "DROP TABLE stock",
        f"ATTACH '{tmp_path}/new' AS new",
        "SELECT zeroblob(1e9)",
        "SELECT nothing",
    ):
        assert database.query(sql).startswith("The query failed")
    endless = (
        "WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter) SELECT n FROM counter"
    )
    assert database.query(endless).endswith("(20,)\nThere are more rows.")
    assert list(tmp_path.iterdir()) == [shop] and shop.read_bytes() == before
