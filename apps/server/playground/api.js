// The server's HTTP interface. Paths are relative, so the page works under a proxy's prefix.

import { byId } from "./dom.js";

let apiKey = "";

export function useKey(key) {
  apiKey = key;
}

// A GET, or with a body a POST for the chosen model.
async function send(path, body, signal) {
  const headers = new Headers(apiKey ? { Authorization: `Bearer ${apiKey}` } : {});
  const request = { headers, signal };
  if (body) {
    headers.set("Content-Type", "application/json");
    request.method = "POST";
    request.body = JSON.stringify({ model: byId("model").value, ...body });
  }
  const response = await fetch(path, request).catch((error) => {
    throw signal?.aborted ? error : new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    byId("key-button").hidden = false;
    byId("key-dialog").showModal();
  }
  const answer = await response.json().catch(() => null);
  throw new Error(answer?.error?.message ?? `The server answered with status ${response.status}.`);
}

export async function call(path, body) {
  return (await send(path, body)).json();
}

// Yields the value of each server-sent event.
export async function* stream(path, body, signal) {
  const response = await send(path, { ...body, stream: true }, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { value, done } = await reader.read();
    if (done) throw new Error("The connection ended before the reply did.");
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    for (const line of lines.filter((line) => line.startsWith("data:"))) {
      const data = line.slice("data:".length).trim();
      if (data === "[DONE]") return;
      const event = JSON.parse(data);
      if (event.error) throw new Error(event.error.message);
      yield event;
    }
  }
}
