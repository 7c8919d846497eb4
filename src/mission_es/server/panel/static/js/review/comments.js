// Comments on lines. They are drafts until they are sent together, as a correction or a follow-up.

import { h } from "../core/dom.js";
import { drafts } from "../core/drafts.js";
import { counted } from "../core/format.js";
import { iconButton } from "../parts/widgets.js";
import { pathText } from "./file.js";

const MAX_QUOTED = 200;

/** A comment stays with its line only while that has the same number and the same text. */
const anchor = (file, row) => JSON.stringify([file.key, row.old, row.new, row.text]);

export class Comments {
  #key;
  #diff;
  /** By their anchors. */
  #all;

  constructor(id, diff, signal, mayAdd) {
    [this.#key, this.#diff, this.mayAdd] = [`comments ${id}`, diff, mayAdd];
    this.#read();
    // Another tab may comment on the same mission.
    const reread = ({ key }) => key?.endsWith(this.#key) && (this.#read(), diff.touch());
    addEventListener("storage", reread, { signal });
  }

  #read() {
    this.#all = new Map(drafts.get(this.#key));
  }

  #save() {
    drafts.set(this.#key, this.#all.size > 0 && [...this.#all]);
  }

  get written() {
    return [...this.#all.values()].filter(({ text }) => text.trim());
  }

  /** Changes when a file's lines must be drawn again. */
  revision = (file) =>
    [...this.#all.keys()].filter((at) => this.#all.get(at).file === file.key).join();

  open(file, row) {
    const at = anchor(file, row);
    if (!this.#all.has(at)) {
      const path = pathText(row.new ? file.path : (file.was ?? file.path));
      const line = row.new ? `:${row.new}` : `, removed line ${row.old}`;
      const place = path + line + (file.set.ref ? ` (not merged; at ${file.set.ref})` : "");
      this.#all.set(at, { file: file.key, path, place, code: row.text.trim(), text: "" });
    }
    this.#diff.touch();
    [...document.querySelectorAll(".comment textarea")].find((box) => box.key === at).focus();
  }

  editor(file, row) {
    const at = this.#all.size > 0 && anchor(file, row);
    return this.#all.has(at) ? this.#box(at) : null;
  }

  /** A card for the comments whose lines have changed or are out of the diff. They are sent too. */
  strays() {
    const strays = [...this.#all].filter(([at]) => this.#hasNoLine(at));
    const entry = ([at, { place, code }]) =>
      h("div", { key: at }, h("code", place), h("pre.block", code), this.#box(at));
    const title = "Comments on lines that have changed, or are not shown";
    const content = [h("h2", title), strays.map(entry)];
    return (
      strays.length > 0 && h("section.card.finding.tone-warn", { "aria-label": title }, content)
    );
  }

  #hasNoLine(at) {
    const [key, old, now, text] = JSON.parse(at);
    const file = this.#diff.files.find((each) => each.key === key);
    if (!file) return true;
    const rows = this.#diff.lines(file)?.rows;
    return rows?.every((row) => row.old !== old || row.new !== now || row.text !== text);
  }

  #box(at) {
    const oninput = ({ target }) => {
      this.#all.get(at).text = target.value;
      this.#save();
      this.#diff.changed();
      target.scrollIntoView({ block: "nearest" }); // it grows, and must stay clear of the bar
    };
    const remove = ({ currentTarget }) => {
      currentTarget.closest(".line")?.querySelector(".gutter").focus();
      this.remove([this.#all.get(at)]);
    };
    const onkeydown = (event) => {
      if (event.key === "Escape" && !event.target.value) remove(event);
    };
    const { place, text } = this.#all.get(at);
    const label = { "aria-label": `Comment on ${place}`, placeholder: "What should change here?" };
    return h(
      "div.comment",
      h("textarea", { key: at, rows: 2, oninput, onkeydown, ...label }, text),
      iconButton("Remove the comment", "bin", remove),
    );
  }

  remove(comments) {
    const isGiven = ({ place, text }) => comments.some((c) => c.place === place && c.text === text);
    this.#all = new Map([...this.#all].filter(([, each]) => !isGiven(each)));
    this.#save();
    this.#diff.touch();
  }
}

/** Comments as one text for a worker. Its first line serves as the title of a follow-up. */
export function asText(comments) {
  if (!comments.length) return "";
  const paths = new Set(comments.map(({ path }) => path));
  const subject = paths.size === 1 ? comments[0].path : counted(paths.size, "file");
  const each = ({ place, code, text }) => {
    const quoted = code.length > MAX_QUOTED ? `${code.slice(0, MAX_QUOTED).toWellFormed()}…` : code;
    return `In \`${place}\`:\n> ${quoted}\n\n${text.trim()}`;
  };
  const title = `Address ${counted(comments.length, "comment")} on ${subject}`;
  return [title, ...comments.map(each)].join("\n\n");
}
