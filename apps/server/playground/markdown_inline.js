// Markdown within a line: code, emphasis and escapes. A link shows its address as text, and leads nowhere.

import { element } from "./dom.js";

const MAX_OPEN = 16; // Emphasis that is nested deeper stays as it was written.
const MARKUP = /\\([!-/:-@[-`{-~])|(`+)|(\*+|_+|~~)|!?\[([^[\]]*)\]\(([^\s()[\]]+)\)/g;

const isSpace = (character = " ") => /\s/.test(character);
const isPunctuation = (character = " ") => /[\p{P}\p{S}]/u.test(character);

// Whether a run of markers leans on the character `inner`, and away from `outer`.
const leans = (inner, outer) =>
  !isSpace(inner) && (!isPunctuation(inner) || isSpace(outer) || isPunctuation(outer));

// For each run of backticks, by position, where the next run of the same length begins.
function pairBackticks(text) {
  const next = new Map();
  const latest = new Map();
  for (const { 0: run, index } of text.matchAll(/`+/g)) {
    next.set(latest.get(run), index);
    latest.set(run, index);
  }
  return next;
}

// Closes what `run` can of the `open` runs, and returns the rest of it. An open run is a string in `nodes`.
function closeEmphasis(nodes, open, run) {
  while (run) {
    const depth = open.findLastIndex((position) => nodes[position][0] === run[0]);
    if (depth < 0) break;
    const position = open[depth];
    const used = Math.min(2, run.length, nodes[position].length);
    const tag = run[0] === "~" ? "s" : ["em", "strong"][used - 1];
    nodes.push(element(tag, nodes.splice(position + 1)));
    nodes[position] = nodes[position].slice(used);
    open.length = nodes[position] ? depth + 1 : depth;
    run = run.slice(used);
  }
  return run;
}

function addMarkers(nodes, open, run, before, after) {
  const [left, right] = [leans(after, before), leans(before, after)];
  const insideWord = run[0] === "_" && left && right && !isPunctuation(before) && !isPunctuation(after);
  if (right && !insideWord) run = closeEmphasis(nodes, open, run);
  if (run && run.length <= 3 && left && !insideWord && open.length < MAX_OPEN) open.push(nodes.length);
  nodes.push(run);
}

// A list of nodes and strings.
export function renderInline(text) {
  const nodes = [];
  const open = [];
  const backticks = pairBackticks(text);
  const markup = new RegExp(MARKUP);
  let done = 0;
  for (let match; (match = markup.exec(text)); done = markup.lastIndex) {
    const [whole, escaped, ticks, markers, label, address] = match;
    nodes.push(text.slice(done, match.index));
    if (markers) {
      addMarkers(nodes, open, markers, text[match.index - 1], text[markup.lastIndex]);
    } else if (address) {
      nodes.push(element("span", renderInline(label), " ", element("span.address", `(${address})`)));
    } else if (ticks && backticks.has(match.index)) {
      const end = backticks.get(match.index);
      nodes.push(element("code", text.slice(markup.lastIndex, end).replace(/^ (.+) $/s, "$1")));
      markup.lastIndex = end + ticks.length;
    } else {
      nodes.push(escaped ?? whole);
    }
  }
  return [...nodes, text.slice(done)];
}
