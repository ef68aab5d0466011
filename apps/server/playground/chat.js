// The conversation and its settings.

import { stream } from "./api.js";
import { attach, attached, detachAll, thumbnail } from "./attachments.js";
import { byId, element, showError } from "./dom.js";
import { ReplyView } from "./reply_view.js";

const EXAMPLE_SCHEMA = `{
  "type": "object",
  "properties": {
    "name": {"type": "string"},
    "year": {"type": "integer"}
  },
  "required": ["name", "year"],
  "additionalProperties": false
}`;

const composer = byId("composer").elements;
const settingsForm = byId("settings").querySelector("form");
const settings = settingsForm.elements;
let messages = [];
let running = null; // The AbortController of the reply that is being written.

// Marks what is wrong in the settings, and says whether all is well.
function checkSettings() {
  try {
    if (settings.schema.value.trim()) JSON.parse(settings.schema.value);
    settings.schema.setCustomValidity("");
  } catch (error) {
    settings.schema.setCustomValidity(`This is not JSON: ${error.message}`);
  }
  byId("settings").open ||= !settingsForm.checkValidity();
  return settingsForm.reportValidity();
}

// An empty field is left out, so that the model's default applies.
function requestFor(question) {
  const read = (field, parse) => (field.value.trim() ? parse(field.value) : undefined);
  const system = read(settings.system, (content) => [{ role: "system", content }]) ?? [];
  return {
    messages: [...system, ...messages, question],
    temperature: read(settings.temperature, Number),
    max_tokens: read(settings.max_tokens, Number),
    enable_thinking: read(settings.thinking, JSON.parse),
    response_format: read(settings.schema, (text) => ({
      type: "json_schema",
      json_schema: { name: "reply", schema: JSON.parse(text) },
    })),
    stream_options: { include_usage: true, continuous_usage_stats: true },
  };
}

// Follows the end of the conversation, unless the reader has scrolled away from it.
function drawAndFollow(reply) {
  const view = byId("transcript");
  const atEnd = view.scrollHeight - view.scrollTop - view.clientHeight < 48;
  reply.draw();
  if (atEnd) view.scrollTop = view.scrollHeight;
}

function setRunning(controller) {
  running = controller;
  if ([composer.send, composer.stop].includes(document.activeElement)) composer.message.focus();
  composer.stop.hidden = !running;
  composer.send.hidden = Boolean(running);
}

async function receive(reply, request) {
  const controller = new AbortController();
  setRunning(controller);
  let frame = 0;
  try {
    for await (const chunk of stream("v1/chat/completions", request, controller.signal)) {
      reply.add(chunk);
      cancelAnimationFrame(frame);
      frame = requestAnimationFrame(() => drawAndFollow(reply));
    }
    reply.end();
  } catch (error) {
    reply.end(controller.signal.aborted ? "stopped" : "failed");
    if (!controller.signal.aborted) showError(error);
  }
  drawAndFollow(reply);
  setRunning(null);
}

async function ask(content) {
  const images = attached();
  if (running || composer.send.disabled || !(content.trim() || images.length) || !checkSettings()) return;
  const conversation = messages;
  const parts = [...images.map((url) => ({ type: "image_url", image_url: { url } })), { type: "text", text: content }];
  const question = { role: "user", content: images.length ? parts : content };
  const request = requestFor(question);
  const reply = new ReplyView(Boolean(request.response_format));
  const bubble = Object.assign(element("article.user", images.map(thumbnail), content), { ariaLabel: "You" });
  showError(null);
  composer.message.value = "";
  detachAll();
  byId("turns").append(bubble, reply.node);
  byId("transcript").scrollTop = byId("transcript").scrollHeight;

  await receive(reply, request);
  if (reply.text || reply.reasoning) {
    conversation.push(question, { role: "assistant", content: reply.text });
  } else {
    // Nothing came, so the question goes back where it can be sent again.
    bubble.remove();
    reply.node.remove();
    composer.message.value ||= content;
    if (conversation === messages) images.forEach(attach);
  }
}

byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  ask(composer.message.value);
});
composer.message.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  ask(composer.message.value);
});
for (const suggestion of byId("welcome").querySelectorAll("button")) {
  suggestion.addEventListener("click", () => {
    composer.message.focus();
    ask(suggestion.textContent);
  });
}

composer.stop.addEventListener("click", () => running?.abort());
byId("chat").addEventListener("keydown", ({ key }) => key === "Escape" && running?.abort());
composer.clear.addEventListener("click", () => {
  running?.abort();
  messages = [];
  detachAll();
  byId("turns").replaceChildren();
  showError(null);
  composer.message.focus();
});

settings.example.addEventListener("click", () => (settings.schema.value = EXAMPLE_SCHEMA));
settingsForm.addEventListener("input", () => settings.schema.setCustomValidity(""));
settingsForm.addEventListener("submit", (event) => event.preventDefault());

// The settings are a side bar where there is room, and folded where there is not.
const wide = matchMedia("(width > 860px)");
wide.addEventListener("change", () => (byId("settings").open = wide.matches));
byId("settings").open = wide.matches;
