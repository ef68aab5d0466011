// The Markdown that models write, as DOM nodes. HTML in it stays text, and nothing in it loads anything.

import { element } from "./dom.js";
import { renderInline } from "./markdown_inline.js";

const MAX_DEPTH = 12; // Lists and quotations that are nested deeper stay as they were written.
const MAX_COLUMNS = 64;

const FENCE = /^( *)(`{3,}(?=[^`]*$)|~{3,})/;
const HEADING = /^ {0,3}(#{1,6}) (.*)/s;
const RULE = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( *)(?:[-*+]|(\d{1,9})[.)])(?: {1,4}|$)/;

const isBlank = (line) => !line.trim();
const indentOf = (line) => line.length - line.trimStart().length;
const dedent = (line, width) => line.slice(Math.min(width, indentOf(line)));

// The first index from `start` whose line does not belong.
function endOf(lines, start, belongs) {
  let end = start;
  while (end < lines.length && belongs(lines[end], end)) end++;
  return end;
}

// Each reader below is given the lines and an index. It returns a node and the index after it, or nothing.

// An unclosed fence runs to the end, as it does while a reply is being written.
function readCode(lines, start) {
  const [, indent, fence] = FENCE.exec(lines[start]) ?? [];
  if (!fence) return;
  const closes = (line) => line.startsWith(fence) && !line.replaceAll(fence[0], "");
  const end = endOf(lines, start + 1, (line) => !closes(line.trim()));
  const code = lines.slice(start + 1, end).map((line) => `${dedent(line, indent.length)}\n`);
  return [element("pre", element("code", code.join(""))), end + 1];
}

function readHeading(lines, start) {
  const [, level, text] = HEADING.exec(lines[start]) ?? [];
  if (level) return [element(`h${level.length}`, renderInline(text.trim())), start + 1];
}

function readRule(lines, start) {
  if (RULE.test(lines[start])) return [element("hr"), start + 1];
}

function readQuotation(lines, start, depth) {
  const end = endOf(lines, start, (line) => QUOTE.test(line));
  const inner = lines.slice(start, end).map((line) => line.replace(QUOTE, ""));
  if (inner.length) return [element("blockquote", readBlocks(inner, depth + 1)), end];
}

// Models often indent an item's children too little, so two spaces are enough.
function readList(lines, start, depth) {
  const first = ITEM.exec(lines[start]);
  if (!first) return;
  const list = element(first[2] ? "ol" : "ul");
  if (first[2] && Number(first[2]) !== 1) list.start = first[2];
  for (let item = first; item && !item[2] === !first[2] && !RULE.test(lines[start]); ) {
    const end = endOf(lines, start + 1, (line) => isBlank(line) || indentOf(line) >= item[1].length + 2);
    const rest = lines.slice(start + 1, end).map((line) => dedent(line, item[0].length));
    list.append(element("li", readBlocks([lines[start].slice(item[0].length), ...rest], depth + 1)));
    start = end;
    item = end < lines.length && ITEM.exec(lines[end]);
  }
  return [list, start];
}

function cellsOf(line) {
  const cells = line.trim().replace(/^\||(?<!\\)\|$/g, "").split(/(?<!\\)\|/);
  return cells.map((cell) => cell.trim().replaceAll("\\|", "|"));
}

function startsTable(lines, start) {
  if (!lines[start].includes("|") || !lines[start + 1]?.includes("|")) return false;
  const rules = cellsOf(lines[start + 1]);
  const fits = rules.length <= MAX_COLUMNS && rules.length === cellsOf(lines[start]).length;
  return fits && rules.every((rule) => /^:?-+:?$/.test(rule));
}

function readTable(lines, start) {
  if (!startsTable(lines, start)) return;
  const alignments = cellsOf(lines[start + 1]).map((rule) => {
    if (!rule.endsWith(":")) return "";
    return rule.startsWith(":") ? ".center" : ".right";
  });
  const row = (tag, line) =>
    element("tr", cellsOf(line).map((cell, column) => element(tag + (alignments[column] ?? ""), renderInline(cell))));
  const end = endOf(lines, start + 2, (line) => line.includes("|"));
  const body = lines.slice(start + 2, end).map((line) => row("td", line));
  return [element("table", element("thead", row("th", lines[start])), element("tbody", body)), end];
}

function readParagraph(lines, start) {
  const startsBlock = (line) => [FENCE, HEADING, RULE, QUOTE, ITEM].some((pattern) => pattern.test(line));
  const continues = (line, index) => !isBlank(line) && !startsBlock(line) && !startsTable(lines, index);
  const end = endOf(lines, start + 1, continues);
  const text = lines.slice(start, end).map((line) => line.trim());
  return [element("p", renderInline(text.join("\n"))), end];
}

const READERS = [readCode, readHeading, readRule, readQuotation, readList, readTable, readParagraph];

function readBlocks(lines, depth) {
  if (depth > MAX_DEPTH) return [element("p", lines.join("\n"))];
  const blocks = [];
  for (let start = 0; (start = endOf(lines, start, isBlank)) < lines.length; ) {
    let found;
    for (const read of READERS) found ??= read(lines, start, depth);
    blocks.push(found[0]);
    start = found[1];
  }
  return blocks;
}

// A list of block elements.
export const renderMarkdown = (text) => readBlocks(text.split(/\r?\n/), 0);
