// One reply on the page, as it is written: its folded reasoning, its text, and how fast it comes.

import { counted, element, updateChildren } from "./dom.js";
import { renderMarkdown } from "./markdown.js";

export class ReplyView {
  text = "";
  reasoning = "";
  #ending = "";
  #usage = null;
  #asked = performance.now();
  #first = null; // The time and the token count when the first tokens came,
  #latest = null; // and when the latest did.
  #isJson;

  #thoughts = element("div");
  #fold = element("details.reasoning", element("summary", "Reasoning"), this.#thoughts);
  #answer = element("div.markdown");
  #figures = element("p.figures");
  node = element("article.assistant", this.#fold, this.#answer, this.#figures);

  constructor(isJson) {
    this.#isJson = isJson;
    this.node.ariaLabel = "Assistant";
    this.node.ariaBusy = true; // Screen readers wait for the whole reply.
    this.draw();
  }

  // Takes a chunk of a chat completion.
  add({ choices: [choice], usage }) {
    this.text += choice?.delta.content ?? "";
    this.reasoning += choice?.delta.reasoning_content ?? "";
    if (choice?.finish_reason === "length") this.#ending = "cut off at the token limit";
    this.#usage = usage ?? this.#usage;
    if (usage?.completion_tokens > (this.#latest?.tokens ?? 0)) {
      this.#latest = { time: performance.now(), tokens: usage.completion_tokens };
      this.#first ??= this.#latest;
    }
  }

  end(cause) {
    this.#ending = cause || this.#ending;
    this.node.ariaBusy = false;
  }

  draw() {
    this.#fold.hidden = !this.reasoning;
    updateChildren(this.#thoughts, [new Text(this.reasoning.trim())]);
    const asJson = this.#isJson && this.text;
    updateChildren(this.#answer, asJson ? [element("pre.json", this.text)] : renderMarkdown(this.text));
    this.#figures.replaceChildren(...this.#measure(), this.#ending && element("span", this.#ending));
  }

  #measure() {
    if (!this.#first) return [];
    const [first, latest] = [this.#first, this.#latest];
    const speed = (1000 * (latest.tokens - first.tokens)) / (latest.time - first.time);
    const cached = this.#usage.prompt_tokens_details?.cached_tokens;
    return [
      Number.isFinite(speed) ? element("span.speed", `${speed.toFixed(1)} tokens/s`) : "",
      element("span", counted(latest.tokens, "token")),
      element("span", `first after ${((first.time - this.#asked) / 1000).toFixed(2)} s`),
      cached ? element("span", `${counted(cached, "prompt token")} reused`) : "",
    ];
  }
}
