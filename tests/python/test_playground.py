"""The playground in a real browser, against the real server."""

import itertools
import json
import random
import shutil

import numpy as np
import pytest
from markdown_it import MarkdownIt
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

import rushlight as rl
import tiny_vision
from fidelity import SMALL
from pictures import encoded, picture, say
from scripted_models import Stage
from server_fixtures import ENCODERS, Server

KEY = "a-key"
MARKUP = '<img src="x" onerror="alert(1)"><b>bold</b>'


def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage", "window-size=1200,800"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


class Page:
    def __init__(self, browser):
        self.browser = browser

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def find(self, selector):
        """Waits until it shows."""
        wait = WebDriverWait(self.browser, 120, poll_frequency=0.05)
        script = "return [...document.querySelectorAll(arguments[0])].find((node) => node.checkVisibility())"
        return wait.until(lambda browser: browser.execute_script(script, selector))

    def fill(self, **fields):
        for name, value in fields.items():  # Keys cannot spell every character.
            self.browser.execute_script(
                "arguments[0].value = arguments[1]", self.find(f"[name={name}]"), value
            )

    def ask(self, message, **settings):
        self.fill(message=message, **settings)
        self.find("[name=message]").send_keys(Keys.ENTER)

    def reply(self):
        return self.find(".assistant:last-child[aria-busy=false]")

    def run(self, task, **fields):
        self.find(f"#{task}-tab").click()
        self.fill(**fields)
        self.find(f"#{task} .primary").click()
        return self.find(f"#{task} .picture")

    def render(self, texts):
        script = """const { renderMarkdown } = await import("./markdown.js");
            return arguments[0].map((text) => renderMarkdown(text).map((node) => node.outerHTML).join(""))"""
        return self.browser.execute_script(script, texts)


@pytest.fixture(scope="module")
def server():
    with Server(SMALL, *ENCODERS.values(), "--api-key", KEY) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, server):
    browser.get(server.url)
    page = Page(browser)
    page.find("[name=key]").send_keys(KEY, Keys.ENTER)
    page.find("#model")
    yield page
    # A script's error shows here, and so does whatever the Content-Security-Policy blocked.
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


def test_a_conversation_is_the_librarys(page):
    model, messages = rl.LanguageModel(SMALL, temperature=0, max_tokens=8), []
    for question in (f"What is the capital of France? {MARKUP}", "And of Italy?"):
        messages.append({"role": "user", "content": question})
        messages.append({"role": "assistant", "content": model.chat(messages).text})
        page.ask(question, temperature="0", max_tokens="8")
        assert "tokens/s" in page.reply().text
    shown = [node.text for node in page.all(".user, .markdown")]
    assert shown == [message["content"].strip() for message in messages]


def test_speed_shows_while_a_reply_comes_and_stop_ends_it(page):
    endless = {"type": "array", "items": {"type": "integer"}, "minItems": 2000}
    page.ask("Count.", schema=json.dumps(endless))
    page.find("[aria-busy=true] .speed")
    page.find("[name=stop]").click()
    assert "stopped" in page.reply().text
    assert page.find("[name=send]").is_enabled()


def test_a_schema_binds_the_reply_and_the_reply_stays_text(page):
    page.ask("Say anything.", schema=json.dumps({"const": MARKUP}))
    assert json.loads(page.reply().find_element(By.TAG_NAME, "pre").text) == MARKUP


def test_a_refused_question_can_be_sent_again(page):
    page.ask("Hello", schema='{"type": "colour"}')
    assert "colour" in page.find("#error").text
    assert page.find("[name=message]").get_property("value") == "Hello"
    assert page.all("article") == []


def test_reasoning_is_folded_away_from_the_answer(browser, tmp_path):
    stage = Stage(tmp_path).add(["<think>", MARKUP, "</think>", "It is **so**."])
    stage.load()
    with Server(stage.folder) as thinker:
        browser.get(thinker.url)
        page = Page(browser)
        page.find("#model")
        page.ask("Hello", temperature="0")
        assert page.reply().text.startswith("Reasoning\nIt is so.")
        page.find(".reasoning summary").click()
        assert page.find(".reasoning div").text == MARKUP


def test_heat_map(page):
    texts = ["A cat sleeps.", "A kitten naps.", MARKUP]
    picture = page.run("similarity", texts="\n\n".join(texts))
    shown = [float(cell.text) for cell in page.all(".heat-map tbody td")]
    vectors = rl.Embedder(ENCODERS["embedder"]).embed(texts)
    np.testing.assert_allclose(shown, (vectors @ vectors.T).ravel(), atol=0.0051)
    assert MARKUP in picture.get_property("textContent")


def test_score_bars(page):
    page.run(
        "rerank", query="What is the capital of France?", documents="Cats purr.\nParis is France's capital."
    )
    assert page.find("#rerank li").text.startswith("Paris")
    page.run("classify", text="A wonderful film.")
    assert page.find("#classify li").text.startswith("POSITIVE")


def test_entities_are_placed_by_code_point(page):
    page.run("entities", text="🕯️🕯️ Angela Merkel flew to Rome.")
    assert [mark.text for mark in page.all("mark")] == ["Angela MerkelPER", "RomeLOC"]


def test_arrow_keys_reach_every_tab_and_each_has_labels_and_fits_a_phone(page):
    phone = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    page.find("#entities-tab").click()
    for tab in page.all("[role=tab]"):
        page.browser.switch_to.active_element.send_keys(Keys.ARROW_RIGHT)
        panel = page.find("[role=tabpanel]").get_attribute("id")
        assert panel == tab.get_attribute("aria-controls")
        fields = page.all(f"#{panel} :is(input, textarea, select)")
        assert all(field.accessible_name for field in fields if field.is_displayed())
        assert max(node.get_property("scrollWidth") for node in page.all("html, main")) == 360
    page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


BLOCKS = [
    "# One\n### Three *slanted*",
    "Some **bold**, *slanted*, ***both***, ~~struck~~ and `co*d*e` text,\non two lines.",
    "**bold *and slanted***, snake_case_name, _under_, 2 * 3 * 4, \\*escaped\\*, `` a`b ``, **open",
    "**Note:** a < b & <i>c</i>",
    "```python\nif a < b:\n\n    print('**x**')\n```",
    "````\n```\n````",
    "Steps:\n1. one\n2. two\n   - inner\n   - `more`\n\n3. three\n\n   ```\n   code\n   ```",
    "From seven:\n\n7. seven\n8. eight",
    "> quoted\n>\n> - item\n> > deeper",
    "| a | b |\n|---|---|\n| `1` | x \\| y |",
    "***",
]


def test_markdown_agrees_with_markdown_it(page):
    reference = MarkdownIt("js-default")
    shuffled = random.Random(0)
    texts = BLOCKS + ["\n\n".join(shuffled.sample(BLOCKS, 4)) for _ in range(30)]
    for text, found in zip(texts, page.render(texts), strict=True):
        tokens = reference.parse(text)
        for token in tokens:
            token.hidden = False  # Our list items always hold paragraphs.
        expected = reference.renderer.render(tokens, reference.options, {})
        expected = expected.replace(' class="language-python"', "").replace(">\n<", "><")
        assert found == expected.strip()


def test_links_and_pictures_stay_text(page):
    (found,) = page.render(["[a](javascript:go) ![b](https://example.com/b.png) <https://example.com>"])
    assert "<a" not in found and "<img" not in found
    assert "(javascript:go)" in found and "(https://example.com/b.png)" in found


def test_deep_and_unfinished_markdown_keeps_its_text(page):
    texts = [piece * 20_000 + "end" for piece in ("> ", "- ", "*a ", "[", "[a](", "` ``", "a|", "**_")]
    assert all("end" in found for found in page.render(texts))


def test_an_image_that_is_dropped_goes_with_the_message(browser):
    drop = """const transfer = new DataTransfer();
        transfer.items.add(new File([Uint8Array.from(arguments[1])], "a.png", { type: "image/png" }));
        arguments[0].dispatchEvent(new DragEvent("drop", { dataTransfer: transfer, bubbles: true }))"""
    image, folder = picture(70, 50), tiny_vision.build("idefics3")
    schema = {"enum": ["".join(letters) for letters in itertools.product("bdfk", "aeiou", "lmn")]}
    expected = rl.LanguageModel(folder).chat([say(image, "ba")], json_schema=schema, temperature=0)
    with Server(folder) as server:
        browser.get(server.url)
        page = Page(browser)
        page.find("#model")
        browser.execute_script(drop, page.find("#transcript"), list(encoded(image)))
        page.find("#attachments img")
        page.ask("ba", temperature="0", schema=json.dumps(schema))
        assert page.reply().find_element(By.TAG_NAME, "pre").text == expected.text.strip()
        assert server.metric("prompt_tokens_total") == expected.usage.prompt_tokens
        assert page.find(".user img").get_property("naturalWidth") == 70
        assert not page.all("#attachments img")
