// The search box of a long text. The browser's own search sees only what has been drawn.

import { h } from "../core/dom.js";

/** Unless all of the text `isDrawn`, Ctrl+F leads here. From here it leads to the browser's. */
export function findBox(typed, find, isDrawn = false) {
  return h("input", {
    type: "search",
    class: isDrawn ? null : "takes-find",
    placeholder: "Find lines",
    "aria-label": "Find lines",
    maxlength: 500,
    value: typed,
    oninput: ({ target }) => find(target.value),
  });
}

/** On a keyboard without Latin letters, shortcuts go by the key's place. */
const letter = ({ key, code }) =>
  (/^[a-z]$/i.test(key) ? key : code.replace("Key", "")).toLowerCase();

addEventListener("keydown", (event) => {
  const isFind = (event.ctrlKey || event.metaKey) && !event.altKey && letter(event) === "f";
  const box = isFind && document.querySelector("body:not(:has(dialog[open])) .takes-find");
  if (!box || box === document.activeElement) return;
  event.preventDefault();
  box.focus({ preventScroll: true });
  box.select();
  box.scrollIntoView({ block: "center" });
});
