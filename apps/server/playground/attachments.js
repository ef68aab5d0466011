// The images that will go with the next message: dropped on the page, pasted, or chosen.

import { byId, element, showError } from "./dom.js";

const composer = byId("composer").elements;
const tray = byId("attachments");

export const thumbnail = (url) => Object.assign(element("img"), { src: url, alt: "An attached image" });

// Their data: URLs, in order.
export const attached = () => [...tray.querySelectorAll("img")].map((image) => image.src);

export function attach(url) {
  const button = Object.assign(element("button", thumbnail(url)), { type: "button", title: "Remove this image" });
  button.addEventListener("click", () => button.remove());
  tray.append(button);
}

export const detachAll = () => tray.replaceChildren();

const read = (file) =>
  new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), {
      onload: () => resolve(reader.result),
      onerror: () => reject(new Error(`${file.name} cannot be read`)),
    });
    reader.readAsDataURL(file);
  });

// The server knows a format by its content, and says what is wrong with any other.
async function attachFiles(files) {
  showError(null);
  composer.message.focus();
  await Promise.all([...files].map(read)).then((urls) => urls.forEach(attach), showError);
}

const hasFiles = (transfer) => transfer.types.includes("Files");
const chat = byId("chat");
chat.addEventListener("dragover", (event) => {
  if (!hasFiles(event.dataTransfer)) return;
  event.preventDefault();
  chat.classList.add("dropping");
});
chat.addEventListener("dragleave", () => chat.classList.remove("dropping"));
chat.addEventListener("drop", (event) => {
  chat.classList.remove("dropping");
  if (!hasFiles(event.dataTransfer)) return;
  event.preventDefault();
  attachFiles(event.dataTransfer.files);
});

// Office programs copy a picture of a text beside the text itself.
composer.message.addEventListener("paste", (event) => {
  if (!hasFiles(event.clipboardData) || event.clipboardData.getData("text/plain")) return;
  event.preventDefault();
  attachFiles(event.clipboardData.files);
});

composer.choose.addEventListener("click", () => composer.files.click());
composer.files.addEventListener("change", () => attachFiles(composer.files.files).then(() => (composer.files.value = "")));
