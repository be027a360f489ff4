// Starts the engine, and joins it to the page's buttons, the editor, the address and dropped files.

import * as doctor from "./doctor.js";
import * as editor from "./editor.js";
import load, { Player, provide, scenes } from "./engine/pliant_web.js";
import * as link from "./link.js";
import { element } from "./page.js";

const FIRST_SCENE = "jellies";
// The engine's name for a scene that was given as text.
const TYPED = "scene";

let player;
// The user's own scene, which outlasts a look at another: its text, the name in its messages, and whether the editor has it.
const draft = { text: null, name: TYPED, isShown: false };
const backend = link.fields().get("backend");

function say(message) {
  element("status").textContent = element("status").title = message;
}

// Shows one part of the cover, or with none the window.
function cover(part) {
  element("cover").hidden = !part;
  for (const id of ["loading", "no-webgpu", "failed"]) element(id).hidden = id !== part;
}

function fail(message) {
  element("reason").textContent = message;
  cover("failed");
}

function keep(text, name = TYPED) {
  Object.assign(draft, { text, name, isShown: true });
  if (editor.text() !== text) editor.setText(text);
}

function play(text) {
  keep(text);
  player.play(text);
}

const listeners = {
  async opened({ name, text, is_built_in }) {
    if (name !== draft.name) {
      draft.isShown = false;
      editor.setText(text);
    } else if (name !== TYPED || !draft.isShown) {
      keep(text, name);
    }
    editor.setMistake();
    element("scenes").value = is_built_in ? name : "";
    document.title = `${name} · Pliant`;
    is_built_in ? link.show("open", name) : link.show("scene", await link.pack(text));
  },
  async saved({ text }) {
    if (editor.hasMistake()) return say("Mend the mistake in the editor first: saving would replace what you have typed.");
    keep(text);
    editor.setOpen(true);
    link.show("scene", await link.pack(text));
    say("The editor and the link now have your settings.");
  },
  refused: ({ message, line }) => editor.setMistake(message, draft.isShown && message.startsWith(`${draft.name}:`) ? line : null),
  remark: ({ message }) => message.startsWith("error") && console.warn(message),
  failed: ({ message }) => fail(message),
};

async function followLink() {
  const fields = link.fields();
  if (fields.get("backend") !== backend) return location.reload();
  if (!fields.has("scene")) return player.open(fields.get("open") ?? FIRST_SCENE);
  try {
    play(await link.unpack(fields.get("scene")));
  } catch {
    editor.setMistake("The scene in this link is cut short, damaged or too large. Ask for the whole link, or for the file.");
  }
}

// A model comes with the files that it names. One that the scene in the editor names goes into that scene.
async function receive(files) {
  const models = [];
  for (const file of files) {
    if (provide(file.name, new Uint8Array(await file.arrayBuffer()))) models.push(file);
  }
  const scene = files.find((file) => /\.toml$/i.test(file.name));
  if (scene) {
    keep(await scene.text(), scene.name);
    player.open(scene.name);
  } else if (draft.isShown && files.some((file) => draft.text.includes(file.name))) play(draft.text);
  else if (models.length > 0) player.open(models[0].name);
  else if (files.length > 0) say(`A scene can now name ${files[0].name}. A model is OBJ, STL, PLY, glTF or GLB.`);
}

async function share() {
  const caveat = /\b(file|texture)\s*=\s*["']/.test(editor.text()) ? " It holds the text alone: send the files that the scene names too." : "";
  try {
    await navigator.clipboard.writeText(location.href);
    say(`The link is copied.${caveat}`);
  } catch {
    say(`The address of this page is the link.${caveat}`);
  }
}

function attach() {
  for (const [name, about] of scenes()) element("scenes").append(Object.assign(new Option(name), { title: about }));
  element("scenes").onchange = ({ target }) => {
    if (target.value) player.open(target.value);
    else if (draft.text !== null) play(draft.text);
    else editor.setOpen(true);
  };
  editor.attach(keep, play);
  // The window would take every key, the browser's own too.
  const isForTheBrowser = (event) => event.key === "Tab" || /^F([2-9]|1\d)$/.test(event.key) || (event.key.length === 1 && (event.ctrlKey || event.metaKey));
  element("stage").addEventListener("keydown", (event) => isForTheBrowser(event) && event.stopPropagation(), { capture: true });
  element("choose").onclick = () => element("files").click();
  element("files").onchange = ({ target }) => receive([...target.files]).finally(() => (target.value = ""));
  element("share").onclick = share;
  element("check").onclick = () => {
    player.pause();
    doctor.check();
  };
  for (const kind of ["dragover", "dragleave", "drop"]) {
    addEventListener(kind, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("receiving", kind === "dragover");
      if (kind === "drop") receive([...event.dataTransfer.files]).catch((error) => say(`That cannot be read: ${error.message}`));
    });
  }
  addEventListener("hashchange", followLink);
  for (const control of document.querySelectorAll("header :disabled")) control.disabled = false;
}

addEventListener("error", ({ error }) => error instanceof WebAssembly.RuntimeError && fail("It met a fault of its own, or ran out of memory. The console has more."));

try {
  if (await navigator.gpu?.requestAdapter()) {
    await load();
    // The engine is still at work when it calls, so each notice waits until it has returned.
    player = await Player.start(element("window"), backend ?? "", (news) => queueMicrotask(() => listeners[news.kind](news)));
    attach();
    cover(null);
    element("window").focus();
    say("F1 lists the keys. Drag a body, or drop a model on the page.");
    await followLink();
  } else {
    cover("no-webgpu");
  }
} catch (error) {
  fail(error.message);
}
