// Making any text safe to show among the panel's own words. `core/dom.js` passes every string
// through here, so a view needs this module only for a terminal's output or for source code.

const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;
const COLOURS = /\x1b\[[0-9;:]*m/g;
const DIRECTION_MARKS = /[\u061c\u200e\u200f]/g;
const UNUSUAL = /[^\t\n\x20-\x7e]/;
const RIGHT_TO_LEFT =
  /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;
/** Control sequences, commands such as a window's title or a link, and two-character escapes. */
const ESCAPES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Z]|[78=>M])/g;
/** What draws nothing. Variation selectors are left out, since they are part of most emoji. */
const INVISIBLE = /(?![\t\n\ufe0e\ufe0f])[\p{Cc}\p{Default_Ignorable_Code_Point}\u2028\u2029]/gu;

function named(character) {
  const code = character.codePointAt(0);
  if (code < 0x20) return String.fromCodePoint(0x2400 + code); // such as ␛
  return `‹U+${code.toString(16).toUpperCase().padStart(4, "0")}›`;
}

/** Colours are dropped. Characters that would reorder or hide text are shown by name. */
export function plain(text) {
  if (!UNUSUAL.test(text)) return text;
  const stripped = text.replace(COLOURS, "").replace(DIRECTION_MARKS, "");
  return stripped.replaceAll("\r\n", "\n").replace(CONTROLS, named);
}

/** A node for `text`. Right-to-left writing is isolated, so that it moves no word around it. */
export function textNode(text) {
  const node = document.createTextNode(plain(text));
  if (!RIGHT_TO_LEFT.test(node.data)) return node;
  const isolated = Object.assign(document.createElement("bdi"), { dir: "ltr" });
  isolated.append(node);
  return isolated;
}

/** What a program printed for a terminal: no escapes, and each redrawn line on a line of its own. */
export const terminalOutput = (text) => text.replace(ESCAPES, "").replace(/\r+\n?/g, "\n");

/** Source code and paths, in which a reviewer must see every character. */
export const exact = (text) => (UNUSUAL.test(text) ? text.replace(INVISIBLE, named) : text);
