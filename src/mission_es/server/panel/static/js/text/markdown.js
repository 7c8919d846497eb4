// Goals, results and findings as Markdown. The server parses it into a tree of harmless elements.

import { Refusal, send } from "../core/api.js";
import { h, update } from "../core/dom.js";
import { plain } from "./plain.js";

const MAX_CHARACTERS = 100_000;
const MAX_CACHED_CHARACTERS = 10_000_000;
/** One line of ordinary words, which parsing would not change. */
const WORDS = /^[A-Za-z][A-Za-z0-9 ,.:;?'"()/-]*$/;

/** The parsed tree of each recent text, or null while the server has not answered. */
const trees = new Map();
let cachedCharacters = 0;

/** An element that shows `text` as it was written until it is parsed, or if it can't be. */
export function markdown(text) {
  if (!text) return null;
  if (!trees.has(text) && text.length <= MAX_CHARACTERS && !WORDS.test(text)) parse(text);
  return h("div", h("div.markdown", { key: text }, content(text)));
}

/** Markdown, and the text as it was written: a command's output may only look like Markdown. */
export const withSource = (text) =>
  text && [
    markdown(text),
    h("details.source", h("summary", "As it was written"), h("pre.block.whole", text)),
  ];

const content = (text) => trees.get(text)?.map(element) ?? h("p.prose", text);

function element(node) {
  // Each block is isolated already, and takes its direction from its own text.
  if (typeof node === "string") return document.createTextNode(plain(node));
  const [tag, attributes, children] = node;
  return h(tag, attributes, children.map(element));
}

async function parse(text) {
  cachedCharacters += text.length;
  if (cachedCharacters > MAX_CACHED_CHARACTERS) {
    trees.clear();
    cachedCharacters = text.length;
  }
  trees.set(text, null);
  try {
    trees.set(text, await send("/panel/markdown", { text: plain(text).toWellFormed() }));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.transient) trees.delete(text);
    return;
  }
  for (const shown of document.querySelectorAll(".markdown")) {
    if (shown.key === text) update(shown, content(text));
  }
}
