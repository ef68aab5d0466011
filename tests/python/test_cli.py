"""The command line, at a terminal and in a pipe."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pexpect
import pytest

import rushlight as rl
from fidelity import SMALL
from scripted_models import Stage
from tiny_models import build

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = str(ROOT / "build" / "rushlight")
QUESTION = "What is the capital of France?"
GREEDY = ["--temperature", "0", "--max-tokens", "16"]


def run(*arguments, stdin=b"", status=0, **environment):
    command = [PROGRAM, *map(str, arguments)]
    result = subprocess.run(command, input=stdin, capture_output=True, env=os.environ | environment)
    assert result.returncode == status, result.stderr
    return result.stdout.decode(), result.stderr.decode()


def terminal(*arguments):
    environment = os.environ | {"TERM": "xterm", "LANG": "C"}
    return pexpect.spawn(PROGRAM, list(arguments), encoding="utf-8", timeout=60, env=environment)


def say(session, keys):
    session.expect("> ")
    session.send(keys)
    session.expect(r"prompt: (\d+) tokens")
    return session.before, int(session.match[1])


def test_chat_prints_what_python_returns():
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": QUESTION}]
    reply = rl.LanguageModel(SMALL).chat(messages, temperature=0, max_tokens=16)
    out, err = run("chat", SMALL, "--system", "Be brief.", "-p", QUESTION, *GREEDY)
    assert out == reply.text + "\n"
    assert "tokens/s" in err
    piped = b"\xef\xbb\xbf" + QUESTION.encode() + b"\r\n"
    document = json.loads(run("chat", SMALL, "--system", "Be brief.", "--json", *GREEDY, stdin=piped)[0])
    assert document.keys() == {name.lstrip("_") for name in vars(reply)}
    assert (document["token_ids"], document["usage"]["prompt_tokens"]) == (
        reply.token_ids,
        reply.usage.prompt_tokens,
    )


def test_complete_takes_every_kind_of_option():
    assert (
        run("complete", "--stop", "7", "--stop", "x", SMALL, *GREEDY, stdin=b"1, 2, 3, 4,\n")[0]
        == " 5, 6, \n"
    )
    options = ["--logit-bias", "2=100", "--logit-bias", "5=-3", "--ignore-eos", "--logprobs", "2", "--json"]
    document = json.loads(run("complete", SMALL, "-p", "Hi", *GREEDY, *options)[0])
    assert document["token_ids"] == [2] * 16
    assert len(document["logprobs"][0]["top"]) == 2


def first_token(*arguments, stdin=b""):
    """Its log-probability tells one prompt from another."""
    out, _ = run(*arguments, "--json", "--logprobs", 0, "--max-tokens", 1, "--temperature", 0, stdin=stdin)
    return json.loads(out)["logprobs"]


def test_piped_text_beside_a_prompt():
    joined = first_token("chat", SMALL, "-p", "Some text\n\nWhy?")
    assert first_token("chat", SMALL, "-p", "Why?", stdin=b"Some text\n") == joined
    assert first_token("chat", SMALL, "-p", "-", stdin=b"Some text\n\nWhy?") == joined
    assert "not both" in run("complete", SMALL, "-p", "Hi", stdin=b"text", status=2)[1]


def test_an_idle_pipe_does_not_hang():
    command = [PROGRAM, "complete", SMALL, "-p", "Hi", "--max-tokens", "1"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.wait(60) == 0
        assert b"-p is used alone" in process.stderr.read()


def test_piped_text_that_comes_too_late_is_a_failure():
    command = [PROGRAM, "chat", SMALL, "-p", "Hi", "--max-tokens", "200", "--ignore-eos"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"-p is used alone" in process.stderr.readline()
        assert b"too late" in process.communicate(b"a slow command's output")[1]
    assert process.returncode == 1


def test_only_one_line_end_is_stripped():
    assert first_token("complete", SMALL, stdin=b"Hi\n\n") == first_token("complete", SMALL, "-p", "Hi\n")


def test_numbers_are_decimal():
    out, _ = run("complete", SMALL, "-p", "Hi", "--max-tokens", "010", "--logit-bias", "0100=99", "--json")
    assert json.loads(out)["token_ids"] == [100] * 10


def test_json_lines(tmp_path):
    question = [{"role": "user", "content": QUESTION}]
    lines = [{"id": "é", "messages": question, "max_tokens": 3}, {"id": 2**63, "prompt": QUESTION}, QUESTION]
    file = tmp_path / "requests.jsonl"
    file.write_bytes(("\ufeff" + "\r\n \r\n".join(map(json.dumps, lines))).encode())
    out, err = run("chat", SMALL, "--jsonl", file, "--system", "Be brief.", *GREEDY)
    replies = list(map(json.loads, out.splitlines()))
    model = rl.LanguageModel(SMALL, temperature=0, max_tokens=16)
    alone = model.chat([{"role": "system", "content": "Be brief."}, *question]).token_ids
    assert [reply["token_ids"] for reply in replies] == [alone[:3], alone, alone]
    assert [reply.get("id") for reply in replies] == ["é", 2**63, None]
    assert "3 of 3 replies" in err

    out, _ = run("complete", SMALL, "--jsonl", "-", *GREEDY, stdin=b'"1, 2,"\n{"prompt": [5, 6]}\n')
    texts = [json.loads(line)["text"] for line in out.splitlines()]
    assert texts == [model.complete(prompt).text for prompt in ("1, 2,", [5, 6])]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{", "not one JSON value"),
        ("[1]", "object or string"),
        ('{"text": "Hi"}', "either"),
        ('{"messages": []}', "use chat"),
        ('{"prompt": "Hi", "top_q": 1}', "top_q"),
        ('{"prompt": "Hi", "id": 0.5}', "id must be"),
        ('{"prompt": [999999]}', "outside"),
    ],
)
def test_a_bad_line_stops_everything_first(line, message):
    out, err = run("complete", SMALL, "--jsonl", "-", stdin=f'"Hi"\n\n{line}\n'.encode(), status=1)
    assert out == ""
    assert re.search(f"line 3: .*{message}", err)


def test_json_lines_come_as_they_are_ready_until_ctrl_c(tmp_path):
    file = tmp_path / "requests.jsonl"
    file.write_text('{"prompt": "Hi", "max_tokens": 1}\n{"prompt": "Hi", "ignore_eos": true}\n')
    session = terminal("complete", SMALL, "--jsonl", str(file))
    session.expect("finish_reason")
    session.sendintr()
    assert "finish_reason" not in session.read()
    session.close()
    assert session.signalstatus == signal.SIGINT


def test_tokenize(tmp_path):
    tokenizer, file = rl.Tokenizer(SMALL), tmp_path / "a téxt.txt"
    file.write_bytes("\ufeffHello\r\nwörld".encode())
    assert run("tokenize", SMALL, file)[0].split() == list(map(str, tokenizer.encode("Hello\nwörld")))
    exact = run("tokenize", SMALL, "--exact", "--json", stdin=file.read_bytes())[0]
    assert json.loads(exact) == {"token_ids": tokenizer.encode("\ufeffHello\r\nwörld")}
    assert "not UTF-8" in run("tokenize", SMALL, stdin=b"\xe6\xad", status=1)[1]


def test_pull_list_and_remove(tmp_path):
    home = dict(HF_HOME=str(tmp_path), HF_HUB_CACHE=str(tmp_path / "hub"))
    out, err = run("pull", SMALL, **home)
    assert (Path(out.strip()) / "model.safetensors").is_file()
    assert "Downloading model.safetensors" in err
    assert json.loads(run("list", "--json", **home)[0])["reference"] == SMALL
    assert "freed" in run("remove", SMALL, **home)[0]
    assert run("list", **home)[0] == ""


def test_bench():
    result = json.loads(
        run("bench", build("llama"), "--json", "--prefill", 64, "--decode", 8, "--threads", 1)[0]
    )
    assert result["threads"] == 1
    assert result["prefill_tokens_per_second"] > 0 and result["decode_tokens_per_second"] > 0


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "chat"),
        (["chta"], 2, "chta"),
        (["complete"], 2, "model is required"),
        (["chat", SMALL, "--temperature", "hot"], 2, "temperature"),
        (["chat", SMALL, "--top-p", "7", "-p", "Hi"], 2, "top_p must be from 0 to 1"),
        (["chat", SMALL, "--quantize", "q3"], 2, "quantize must be"),
        (["chat", SMALL, "--temperature", ""], 2, "--temperature must be a number"),
        (["chat", SMALL, "--seed", "9" * 20], 2, "--seed must be a 64-bit integer"),
        (["chat", SMALL, "--max-tokens", "9" * 10], 2, "--max-tokens"),
        (["chat", SMALL, "--chat-template", os.devnull], 2, "is empty"),
        (["chat", SMALL, "--logprobs", "1", "-p", "Hi"], 2, "only with --json"),
        (["chat", SMALL, "--threads", "0"], 2, "threads must be from 1"),
        (["chat", SMALL, "--device", "gpu"], 2, "device must be"),
        (["chat", SMALL, "-c", "1"], 2, "context must be at least 2"),
        (["chat", "./absent.gguf", "-p", "Hi"], 1, "absent.gguf"),
        (["chat", SMALL], 1, "prompt is empty"),
        (
            ["complete", SMALL, "--context", "16", "-p", "word " * 50],
            1,
            "51 tokens, but the context holds 16",
        ),
    ],
)
def test_failures(arguments, status, message):
    out, err = run(*arguments, status=status)
    assert out == ""
    assert message in err


def test_a_conversation_has_editing_history_and_memory():
    session = terminal("chat", SMALL, *GREEDY)
    text, first = say(session, "the capital of France?\x01What is \r")  # Ctrl-A goes to the start.
    assert "Paris" in text
    assert say(session, "\x1b[A\r")[1] > first + 10  # The up arrow repeats it, after the first turn.
    session.sendline("/clear")
    session.expect("/clear")
    assert say(session, QUESTION + "\r")[1] == first
    session.expect("> ")
    session.sendeof()
    assert session.wait() == 0


def test_pasted_lines_are_one_message():
    session = terminal("chat", SMALL, *GREEDY)
    expected = rl.LanguageModel(SMALL).chat([{"role": "user", "content": "größe\n\t歪\nend"}], max_tokens=1)
    assert say(session, "größe\r\t歪\rend\r")[1] == expected.usage.prompt_tokens


def test_commands_never_reach_the_model():
    session = terminal("chat", SMALL, *GREEDY)
    _, alone = say(session, QUESTION + "\r")
    session.sendline("/exti")
    session.expect("no command /exti")
    session.send(f"/help\r/clear\r{QUESTION}\r/exit\r")
    session.expect("starts over")
    session.expect(pexpect.EOF)
    assert re.findall(r"prompt: (\d+) tokens", session.before) == [str(alone)]


def test_editing_keys():
    home, end, delete, word_left, word_right = "\x1b[1~", "\x1b[4~", "\x1b[3~", "\x1b[1;5D", "\x1b[1;5C"
    session = terminal("chat", SMALL)
    session.expect("> ")
    session.send(f"xbc{word_left}{delete}a{home}/{word_right}d{home}{end}e\r")
    session.expect("no command /abcde;")


def test_ctrl_c_stops_only_the_reply():
    session = terminal("chat", SMALL, "--ignore-eos", "--temperature", "0")
    session.expect("> ")
    session.send("an unsent line")
    session.sendintr()
    session.expect("> ")
    session.sendline(QUESTION)
    session.expect("Paris")
    session.sendintr()
    session.expect("stopped")
    session.expect("> ")
    session.sendline("/exit")
    session.expect(pexpect.EOF)
    assert session.wait() == 0


def test_old_turns_are_dropped_with_a_notice():
    session = terminal("chat", SMALL, "--context", "100", *GREEDY)
    screens = [say(session, QUESTION + "\r")[0] for _ in range(5)]
    assert "dropped" not in screens[0]
    assert "oldest messages were dropped" in screens[-1]


def test_a_reply_cannot_send_escape_sequences():
    (escape,) = rl.Tokenizer(SMALL).encode("\x1b")
    session = terminal("complete", SMALL, "-p", "Hi", "--max-tokens", "3", "--logit-bias", f"{escape}=100")
    assert session.read().startswith("␛␛␛")


def test_reasoning_is_dimmed_and_no_part_of_the_result(tmp_path):
    stage = Stage(tmp_path).add(["<think>", "Easy.", "</think>", "Four"])
    stage.load()
    out, err = run("chat", stage.folder, "-p", "Hello")
    assert (out, err.splitlines()[0]) == ("Four\n", "Easy.")
    assert run("chat", stage.folder, "-p", "Hello", "--inline-reasoning")[0] == "<think>Easy.</think>Four\n"
    session = terminal("chat", str(stage.folder), "-p", "Hello")
    assert re.match(r"\x1b\[2mEasy\.\x1b\[0m.*\nFour\r\n", session.read(), re.DOTALL)


def test_tools_and_schemas_come_as_json_or_from_a_file(tmp_path):
    tools = [{"name": "add", "parameters": {"properties": {"a": {"type": "integer"}}}}]
    call = {"name": "add", "arguments": {"a": 7}}
    stage = (
        Stage(tmp_path).add(['{"a": 7}']).add([f"<tool_call>{json.dumps([call])}</tool_call>"], tools=tools)
    )
    stage.load()
    file = tmp_path / "tools.json"
    file.write_text(json.dumps(tools, indent=2), encoding="utf-8-sig", newline="\r\n")
    chat = ["chat", stage.folder, "-p", "Hello"]
    assert json.loads(run(*chat, "--tools", f"@{file}")[0]) == call
    assert json.loads(run(*chat, "--json-schema", '{"type": "object"}', "--json")[0])["parsed"] == {"a": 7}
    assert run(*chat, "--choices", "a, b", "--choices", "c")[0] in ("a, b\n", "c\n")
    assert "absent.json" in run(*chat, "--tools", "@absent.json", status=2)[1]
