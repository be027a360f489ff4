// The scene's text, with its line numbers and its mistake.

import { download, element } from "./page.js";

// Typing has paused after this long (ms).
const PAUSE = 600;

const [area, lines, mistake] = ["text", "lines", "mistake"].map(element);
let wrongLine = null;
let timer;

function numberLines() {
  const count = area.value.split("\n").length;
  while (lines.children.length > count) lines.lastChild.remove();
  for (let line = lines.children.length; line < count; line++) lines.append(document.createElement("div"));
  lines.querySelector(".wrong")?.classList.remove("wrong");
  lines.children[wrongLine - 1]?.classList.add("wrong");
  lines.style.translate = `0 ${-area.scrollTop}px`;
}

function reveal(line) {
  const top = (line - 1) * parseFloat(getComputedStyle(area).lineHeight);
  if (top < area.scrollTop || top > area.scrollTop + area.clientHeight - 40) area.scrollTop = top - area.clientHeight / 3;
}

export const text = () => area.value;

export function setText(source) {
  clearTimeout(timer);
  area.value = source;
  numberLines();
}

export function setOpen(isOpen) {
  element("editor").hidden = !isOpen;
  element("edit").setAttribute("aria-pressed", isOpen);
}

// With no message, there is no mistake.
export function setMistake(message = "", line = null) {
  [mistake.textContent, mistake.hidden, wrongLine] = [message, !message, line];
  if (message) setOpen(true);
  if (line && document.activeElement !== area) reveal(line);
  numberLines();
}

export const hasMistake = () => !mistake.hidden;

// `keep` is given the text at each change, and `play` whenever typing pauses.
export function attach(keep, play) {
  area.oninput = () => {
    keep(area.value);
    numberLines();
    clearTimeout(timer);
    timer = setTimeout(() => play(area.value), PAUSE);
  };
  area.onscroll = numberLines;
  mistake.onclick = () => {
    if (!wrongLine) return;
    const end = area.value.split("\n").slice(0, wrongLine).join("\n").length;
    area.focus();
    area.setSelectionRange(end, end);
    reveal(wrongLine);
  };
  element("edit").onclick = () => setOpen(element("editor").hidden);
  element("download").onclick = () => download("scene.toml", area.value);
}
