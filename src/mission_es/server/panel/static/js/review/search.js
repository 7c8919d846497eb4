// A search of a whole diff. The server does it, since the page holds only the lines it has drawn.

import { get, panelPath } from "../core/api.js";
import { Resource } from "../core/polling.js";
import { foundRows } from "./hunks.js";

export class Search {
  typed = "";
  #resource;
  #sets = [];
  #revision = 0;

  constructor(signal, changed) {
    this.changed = changed;
    this.#resource = new Resource(signal, changed, 1);
  }

  /** Call it again whenever the diff's `sets` have changed. */
  find(typed, sets = this.#sets) {
    [this.typed, this.#sets] = [typed, sets];
    if (typed) this.#resource.request("found", ++this.#revision, () => this.#load(typed, sets));
    else this.#resource.request("nothing", 0, () => null);
    this.changed();
  }

  /** `{text, files, lines}`, with `{rows, omitted}` by each file's key. Null without a search. */
  get found() {
    return this.#resource.value;
  }

  get refusal() {
    return this.#resource.refusal;
  }

  async #load(text, sets) {
    const files = new Map();
    for (const { node, own, files: all } of sets) {
      const found = await get(panelPath(node, "search"), { text, own }, this.#resource.signal);
      for (const { key, content, path, was } of all) {
        const isNamed = `${path}\n${was ?? ""}`.toLowerCase().includes(text.toLowerCase());
        if (!found[content] && !isNamed) continue;
        const { lines = [], omitted = 0 } = found[content] ?? {};
        files.set(key, { key: `${content} with ${text}`, rows: foundRows(lines, text), omitted });
      }
    }
    const lines = [...files.values()].reduce((n, each) => n + each.rows.length + each.omitted, 0);
    return { text, files, lines };
  }
}
