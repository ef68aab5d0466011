// The frame around the tasks: tabs, the choice of model, and the API key.

import { call, useKey } from "./api.js";
import "./chat.js";
import { byId, showError } from "./dom.js";
import "./encoders.js";

const tabs = [...document.querySelectorAll("[role=tab]")];
const panelOf = (tab) => byId(tab.getAttribute("aria-controls"));
const chosenModels = new Map(); // By kind.
let models = null; // Until the server has listed them.

const modelsFor = (tab) => models?.filter(({ kind }) => kind === panelOf(tab).dataset.kind) ?? [];

// Without its owner or folder, for which a phone has no room, unless only that tells two models apart.
function shortName(id) {
  const lastPart = (name) => name.split("/").findLast(Boolean);
  return models.some((other) => other.id !== id && lastPart(other.id) === lastPart(id)) ? id : lastPart(id);
}

// The one that the address names, or else the first that has a model.
function currentTab() {
  const named = tabs.find((tab) => location.hash === `#/${panelOf(tab).id}`);
  return named ?? tabs.find((tab) => modelsFor(tab).length) ?? tabs[0];
}

function show() {
  const current = currentTab();
  for (const tab of tabs) {
    tab.ariaSelected = tab === current;
    tab.tabIndex = tab === current ? 0 : -1;
    panelOf(tab).hidden = tab !== current;
  }
  const { kind, example } = panelOf(current).dataset;
  const option = ({ id }) => new Option(shortName(id), id, false, id === chosenModels.get(kind));
  const offered = modelsFor(current).map(option);
  byId("model").replaceChildren(...offered);
  byId("model").hidden = !offered.length;
  byId("no-model").hidden = !models || offered.length > 0;
  byId("no-model").querySelector("code").textContent = `rushlight serve ${example}`;
  for (const button of panelOf(current).querySelectorAll(".primary, #welcome button")) {
    button.disabled = !offered.length;
  }
}

function open(tab) {
  history.replaceState(null, "", `#/${panelOf(tab).id}`);
  if (models) showError(null);
  show();
  tab.focus();
}

async function listModels() {
  try {
    models = (await call("v1/models")).data;
    showError(null);
  } catch (error) {
    showError(error);
  }
  show();
}

tabs.forEach((tab, index) => {
  tab.addEventListener("click", () => open(tab));
  tab.addEventListener("keydown", (event) => {
    const target = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
    if (target === undefined || event.altKey) return;
    event.preventDefault();
    open(tabs.at(target % tabs.length));
  });
});
addEventListener("hashchange", show);

byId("model").addEventListener("change", ({ target }) => {
  chosenModels.set(panelOf(currentTab()).dataset.kind, target.value);
});

byId("key-button").addEventListener("click", () => byId("key-dialog").showModal());
byId("key-dialog").addEventListener("submit", (event) => {
  event.preventDefault();
  useKey(event.target.elements.key.value.trim());
  byId("key-dialog").close();
  listModels();
});

show();
listModels();
