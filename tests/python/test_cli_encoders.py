"""embed, rerank, classify and ner, at a terminal and in a pipe."""

import json
import signal
import subprocess

import numpy as np
import pytest

import rushlight as rl
from real_encoders import LONDON, LONDON_LOGITS, MINILM, NER, RERANKER, SENTIMENT
from test_cli import PROGRAM, run, terminal
from tiny_encoders import build_encoder

DOCUMENTS = list(LONDON_LOGITS)[::-1]
LINES = "".join(f"{text}\n" for text in DOCUMENTS).encode()


@pytest.fixture
def tiny():
    return build_encoder("bert", "embedder")


def records(*arguments, **options):
    return list(map(json.loads, run(*arguments, **options)[0].splitlines()))


def start(*arguments):
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    return subprocess.Popen([PROGRAM, *arguments], bufsize=0, **pipes)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_embed_prints_what_python_returns(end):
    found = records(
        "embed", MINILM, "--dimensions", 64, stdin=end.join(["\ufeffZoë", "", " ", "b c"]).encode()
    )
    assert [record["line"] for record in found] == [1, 4]
    vectors = np.array([record["embedding"] for record in found], np.float32)
    assert np.array_equal(vectors, rl.Embedder(MINILM).embed(["Zoë", "b c"], dimensions=64))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("command", ["embed", "tokenize"])
def test_utf16_is_refused(tiny, command, encoding):
    assert "may be UTF-16" in run(command, tiny, stdin="ba co\n".encode(encoding), status=1)[1]


def test_an_array_has_a_row_for_each_line_or_record(tiny, tmp_path):
    texts = [" ".join(["ba", "co", "du"][int(digit) % 3] * 9 for digit in str(at)) for at in range(1500)]
    wanted, array = rl.Embedder(tiny).embed(texts), tmp_path / "out.npy"
    out, err = run("embed", tiny, "-o", array, stdin="\r\n".join([texts[0], "", *texts[1:], "", ""]).encode())
    assert (out, err.splitlines()[-1].split(",")[0]) == ("", "1500 texts")
    assert np.array_equal(np.load(array), np.insert(wanted, 1, 0, axis=0))
    lines = "\n\n".join(json.dumps({"body": text}) for text in texts[:9])
    run("embed", tiny, "-o", array, "--field", "body", stdin=lines.encode())
    assert np.array_equal(np.load(array), wanted[:9])
    run("embed", tiny, "-o", array)
    assert np.load(array).shape == (0, 96)


def test_records_keep_their_ids_and_say_if_they_were_cut(tiny):
    lines = b'{"id": "a", "text": "ba"}\n{"id": 7.0, "text": "ba ba ba"}\n'
    out, err = run("embed", tiny, "--field", "text", "--max-length", 4, stdin=lines)
    found = [(it["line"], it["id"], it.get("truncated")) for it in map(json.loads, out.splitlines())]
    assert found == [(1, "a", None), (2, 7, True)]
    assert "1 of the texts was cut to 4 tokens, the first on line 2" in err


@pytest.mark.parametrize(
    ("good", "bad", "flags", "message"),
    [
        (b"ba", b"caf\xe9", [], "UTF-8"),
        (b"ba", b"ba ba ba", ["--max-length", 4, "--no-truncate"], "limit of 4 tokens"),
        (b'{"t": "ba"}', b'{"t": 5}', ["--field", "t"], 'no string named "t"'),
        (b'{"t": "ba"}', b'{"t": ', ["--field", "t"], "not one JSON value"),
    ],
)
def test_a_bad_line_is_named_after_the_results_before_it(tiny, good, bad, flags, message):
    out, err = run("embed", tiny, *flags, stdin=b"\n".join([*[good] * 10, bad, good, good]), status=1)
    assert len(out.splitlines()) == 10
    assert "line 11: " in err and message in err


def test_a_failure_leaves_an_earlier_array_alone(tiny, tmp_path):
    (array := tmp_path / "out.npy").write_text("earlier")
    run("embed", tiny, "-o", array, stdin=b"ba\n\xff\n", status=1)
    assert (list(tmp_path.iterdir()), array.read_text()) == ([array], "earlier")


def test_each_line_of_a_pipe_is_answered_before_the_next(tiny):
    with start("embed", tiny) as process:
        for number in range(1, 8):
            process.stdin.write(b"ba\n")
            assert json.loads(process.stdout.readline())["line"] == number
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT


def test_embed_prints_a_vector_for_each_token(tiny):
    texts, model = ["ba", "co du", "du", "ba co", "ba co du ba"], rl.Embedder(tiny)
    found = records("embed", tiny, "--tokens", "--max-length", 5, stdin="\n".join(texts).encode())
    assert [it.get("truncated") for it in found] == [None] * 4 + [True]
    for record in found[:4]:
        assert np.array_equal(np.float32(record["embeddings"]), model.embed_tokens(texts[record["line"] - 1]))


def test_ner_prints_the_probabilities_of_each_token():
    wanted = rl.Tagger(NER).tokens("Zoë left.")
    whole = records("ner", NER, "--tokens", stdin="Zoë left.".encode())
    assert whole == [it._asdict() | dict(probabilities=pytest.approx(it.probabilities)) for it in wanted]
    by_lines = records("ner", NER, "--tokens", "--lines", stdin="Zoë left.\n".encode() * 4)
    assert by_lines == [dict(line=line, **token) for line in range(1, 5) for token in whole]


def test_flags_that_leave_out_a_part_of_the_model():
    dense = build_encoder("bert-dense", "embedder")
    (found,) = records("embed", dense, "--no-project", stdin=b"ba")
    assert np.array_equal(np.float32(found["embedding"]), rl.Embedder(dense).embed("ba", project=False))
    (found,) = records("rerank", RERANKER, "-q", "a", "--pooling", "mean", "--json", stdin=b"b")
    assert np.float32(found["score"]) == rl.Reranker(RERANKER).score("a", ["b"], pooling="mean")[0]


def test_rerank():
    wanted = rl.Reranker(RERANKER).rank(LONDON, DOCUMENTS, sigmoid=True)
    found = records("rerank", RERANKER, "--query", LONDON, "--sigmoid", "--json", stdin=LINES)
    assert found == [
        dict(line=index + 1, index=index, score=pytest.approx(score), text=text)
        for index, score, text in wanted
    ]
    line, logit, text = run("rerank", RERANKER, "-q", LONDON, "--top-n", 1, stdin=LINES * 2)[0].split("\t")
    assert (line, float(logit), text) == ("4", pytest.approx(10.3918, abs=0.02), DOCUMENTS[3] + "\n")
    unsorted = records("rerank", RERANKER, "-q", LONDON, "--no-sort", "--json", stdin=LINES)
    assert [record["text"] for record in unsorted] == DOCUMENTS


def test_classify():
    out, _ = run("classify", SENTIMENT, "--top-n", 1, stdin=b"I loved it.\n\nI hated it.\n")
    assert [line.split("\t")[:2] for line in out.splitlines()] == [["1", "POSITIVE"], ["3", "NEGATIVE"]]
    (wanted,) = rl.Classifier(SENTIMENT).classify(["Fine."])
    labels = [dict(label=label, score=pytest.approx(score)) for label, score in wanted]
    assert records("classify", SENTIMENT, "--json", stdin=b"Fine.") == [dict(line=1, labels=labels)]


def test_ner(tmp_path):
    (terms := tmp_path / "terms.txt").write_text("aspirin\n")
    flags = ["--pattern", r"DOSE=\d{1,3} mg(?=\.)", "--gazetteer", f"DRUG={terms}"]
    text = "Zoë lives in Berlin.\nShe takes Aspirin, 75 mg.\n"
    found = records("ner", NER, "--json", *flags, stdin=text.encode())
    assert [it["label"] for it in found] == ["PER", "LOC", "DRUG", "DOSE"]
    assert all(text[it["start"] : it["end"]] == it["text"] for it in found)
    assert tuple(found[0]) == rl.Entity._fields
    out, _ = run("ner", NER, "--lines", *flags, stdin=text.encode())
    assert out.splitlines()[-1] == "2\t19\t24\tDOSE\t1.0000\t75 mg"


def test_ner_colours_entities_at_a_terminal(tmp_path, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    (file := tmp_path / "text.txt").write_text("Zoë lives in Berlin.\033[2J")
    shown = terminal("ner", NER, str(file)).read()
    assert shown == "\033[1;36mZoë [PER]\033[0m lives in \033[1;33mBerlin [LOC]\033[0m.␛[2J\r\n"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["embed", MINILM, "-o", "out.csv"], 2, "must end in .npy"),
        (["embed", MINILM, "--pooling", "max"], 2, "mean, first or last"),
        (["embed", MINILM, "--dimensions", 999], 1, "rushlight: dimensions must be from 1 to 384"),
        (["embed", MINILM, "--tokens", "-o", "out.npy"], 2, "excludes"),
        (["embed", MINILM, "--tokens", "--prompt-name", "x"], 1, "rushlight: the model has no prompt"),
        (["embed", MINILM, "absent.txt"], 1, "cannot read absent.txt"),
        (["embed", RERANKER], 1, "the rerank command"),
        (["rerank", RERANKER], 2, "--query is required"),
        (["ner", NER, "--pattern", "abc"], 2, "LABEL=REGEX"),
    ],
)
def test_wrong_usage(arguments, status, message):
    assert message in run(*arguments, stdin=b"text\n", status=status)[1]
