// The tasks that answer at once: similarity, reranking, classes and entities.

import { call } from "./api.js";
import { byId, counted, element, showError, withVariable } from "./dom.js";

const MAX_COMPARED = 100; // The heat map has the square of this many cells.
const HUES = [45, 250, 150, 320, 95, 200, 10, 285];

const linesOf = (field) => field.value.split("\n").map((line) => line.trim()).filter(Boolean);
const dot = (left, right) => left.reduce((sum, value, index) => sum + value * right[index], 0);
const cosine = (left, right) => dot(left, right) / Math.sqrt(dot(left, left) * dot(right, right));

function heatMap(texts, vectors) {
  const heading = (scope, ...content) => Object.assign(element("th", content), { scope });
  const number = (index) => element("span.number", String(index + 1));
  const rounded = (value) => value.toFixed(2).replace("-0.00", "0.00");
  const cell = (value) => withVariable(element(value > 0.6 ? "td.hot" : "td", rounded(value)), "heat", value);
  const rows = texts.map((text, row) => {
    const name = heading("row", element("div", number(row), element("span", text)));
    return element("tr", name, vectors.map((vector) => cell(cosine(vectors[row], vector))));
  });
  const columns = element("tr", element("td"), texts.map((_, column) => heading("col", number(column))));
  return element("table.heat-map", element("thead", columns), element("tbody", rows));
}

// `entries` are pairs of a text and a score from 0 to 1.
function scoreBars(entries) {
  const bar = ([text, score]) => element("li", element("span", text), element("span.score", score.toFixed(3)));
  return element("ol.bars", entries.map((entry) => withVariable(bar(entry), "score", entry[1])));
}

function highlighted(text, entities) {
  const characters = [...text]; // The server counts code points, where strings count UTF-16 units.
  const slice = (start, end) => characters.slice(start, end).join("");
  const labels = [...new Set(entities.map(({ label }) => label))].sort();
  const passage = element("p.passage");
  let done = 0;
  for (const { label, start, end, score } of entities) {
    const mark = element("mark", slice(start, end), element("small", label));
    mark.title = `Score ${score.toFixed(3)}`;
    passage.append(slice(done, start), withVariable(mark, "hue", HUES[labels.indexOf(label) % HUES.length]));
    done = end;
  }
  passage.append(slice(done));
  return passage;
}

// Each task takes its form's fields, and returns the server's answer, a picture of it and a caption.
const TASKS = {
  async similarity(fields) {
    const texts = linesOf(fields.texts);
    if (texts.length > MAX_COMPARED) {
      throw new Error(`There are ${texts.length} texts, and the heat map shows at most ${MAX_COMPARED}.`);
    }
    const answer = await call("v1/embeddings", { input: texts });
    const vectors = answer.data.map(({ embedding }) => embedding);
    return [answer, heatMap(texts, vectors), counted(vectors[0].length, "dimension")];
  },
  async rerank(fields) {
    const documents = linesOf(fields.documents);
    const answer = await call("v1/rerank", { query: fields.query.value, documents });
    const entries = answer.results.map((result) => [documents[result.index], result.relevance_score]);
    return [answer, scoreBars(entries), counted(documents.length, "document")];
  },
  async classify(fields) {
    const answer = await call("v1/classify", { input: fields.text.value });
    const entries = answer.data[0].labels.map(({ label, score }) => [label, score]);
    return [answer, scoreBars(entries), counted(entries.length, "label")];
  },
  async entities(fields) {
    const text = fields.text.value;
    const answer = await call("v1/entities", { input: text });
    const { entities } = answer.data[0];
    return [answer, highlighted(text, entities), `${entities.length} found`];
  },
};

async function run(task, form, result) {
  if (result.ariaBusy === "true") return;
  showError(null);
  result.ariaBusy = true;
  const start = performance.now();
  try {
    const [{ truncated }, picture, caption] = await task(form.elements);
    const figures = [element("span.speed", `${Math.round(performance.now() - start)} ms`), element("span", caption)];
    if (truncated?.length) figures.push(element("span", `${counted(truncated.length, "text")} cut to fit the model`));
    result.replaceChildren(element("div.picture", picture), element("p.figures", figures));
    result.scrollIntoView({ block: "nearest" });
  } catch (error) {
    result.replaceChildren();
    showError(error);
  }
  result.ariaBusy = false;
}

for (const [name, task] of Object.entries(TASKS)) {
  const form = byId(name).querySelector("form");
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    run(task, form, byId(name).querySelector(".result"));
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.querySelector(".primary").click();
  });
}
