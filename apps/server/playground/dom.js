// The page is built only from nodes. No string is ever parsed as HTML, so text stays text.

export const byId = (id) => document.getElementById(id);

// `element("span.score", "0.93")`. Children are nodes, strings or lists of them.
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  for (const child of children.flat()) node.append(child);
  return node;
}

// Gives the style sheet a number to draw with.
export function withVariable(node, name, value) {
  node.style.setProperty(`--${name}`, value);
  return node;
}

// Leaves alone the children that would not change, so that a selection in them survives.
export function updateChildren(parent, children) {
  const old = [...parent.childNodes];
  children.forEach((child, index) => {
    if (!old[index]) parent.append(child);
    else if (!old[index].isEqualNode(child)) old[index].replaceWith(child);
  });
  for (const extra of old.slice(children.length)) extra.remove();
}

export function showError(error) {
  byId("error").textContent = error?.message ?? "";
  byId("error").hidden = !error;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
