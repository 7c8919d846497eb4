// The state of a diff on the screen: its files, the lines loaded so far, and what is folded.

import { get, panelPath } from "../core/api.js";
import { drafts } from "../core/drafts.js";
import { retryTransient } from "../core/polling.js";
import { bringsReturns, rowsOf } from "./hunks.js";
import { Search } from "./search.js";

/** In the order in which their files are shown. */
export const ROLES = {
  check: "Changed checks",
  configuration: "Tool settings",
  test: "Tests",
  source: "Files",
  lock: "Lock files",
};

const ORDER = Object.keys(ROLES);
const LARGE_LINES = 2_000;
const EAGER_LINES = 3_000;
const FILES_PER_REQUEST = 40;

export const size = (file) => file.added + file.removed;

export const isLarge = (file) => size(file) > LARGE_LINES;

export class Diff {
  /** Each has the files that one node changed. Null until the first `load`. */
  sets = null;
  /** Rises with every change, so that what was drawn can tell that it is out of date. */
  revision = 0;
  #answer = null;
  #lines = new Map();
  #open = new Map();
  #whole = new Set();
  #wanted = [];
  #viewed;

  constructor(id, signal, changed) {
    Object.assign(this, { id, signal, changed });
    this.search = new Search(signal, () => this.touch());
    this.#viewed = new Set(drafts.get(`viewed ${id}`));
  }

  async load() {
    const { changes, sets } = await get(panelPath(this.id, "diff"), {}, this.signal);
    const answer = JSON.stringify([changes, sets]);
    if (answer === this.#answer) return this;
    [this.#answer, this.changes, this.sets] = [answer, changes, sets];
    this.revision++;
    for (const [key, lines] of this.#lines) if (lines?.problem) this.#lines.delete(key);
    let linesAbove = 0;
    for (const set of sets) {
      set.ref = changes.unmerged.find(({ id }) => !set.merged && id === set.node)?.ref;
      set.files.sort((a, b) => ORDER.indexOf(a.role) - ORDER.indexOf(b.role));
      for (const file of set.files) {
        Object.assign(file, { set, key: [set.node, set.own, file.path].join() });
        linesAbove += 10 + (this.isOpen(file) && size(file));
        file.eager = linesAbove <= EAGER_LINES && this.isOpen(file);
      }
    }
    this.search.find(this.search.typed, sets);
    return this;
  }

  /** Whether the browser's own search would see all of it. */
  get isDrawn() {
    return !this.search.typed && this.files.every((file) => file.eager && this.isOpen(file));
  }

  get files() {
    return this.sets.flatMap((set) => set.files);
  }

  touch() {
    this.revision++;
    this.changed();
  }

  isOpen = (file) =>
    this.#open.get(file.key) ?? !(file.role === "lock" || isLarge(file) || this.isViewed(file));

  /** During a search, what it found in a file is shown in place of the file's lines. */
  found = (file) => this.search.found?.files.get(file.key);

  setOpen(file, open) {
    this.#open.set(file.key, open);
    this.touch();
  }

  /** A file that changes after it was viewed counts as new. */
  isViewed = (file) => this.#viewed.has(version(file));

  setViewed(file, viewed) {
    this.#viewed[viewed ? "add" : "delete"](version(file));
    drafts.set(`viewed ${this.id}`, [...this.#viewed]);
    this.setOpen(file, !viewed);
    this.#open.delete(file.key);
  }

  isWhole = (file) => this.#whole.has(file.key);

  setWhole(file, whole) {
    this.#whole[whole ? "add" : "delete"](file.key);
    this.touch();
  }

  /** `{rows, omitted, isCrlf}` or `{problem}`. Null at first; `changed` is called once loaded. */
  lines(file) {
    const whole = this.isWhole(file);
    const key = `${file.content} ${whole}`;
    if (!this.#lines.has(key)) {
      this.#lines.set(key, null);
      if (this.#wanted.push({ key, file, whole }) === 1) setTimeout(() => this.#fetchWanted());
    }
    return this.#lines.get(key) ?? this.#lines.get(`${file.content} false`) ?? null;
  }

  async #fetchWanted() {
    while (this.#wanted.length && !this.signal.aborted) {
      const [first] = this.#wanted;
      const alike = ({ file, whole }) => file.set === first.file.set && whole === first.whole;
      const batch = this.#wanted.filter(alike).slice(0, FILES_PER_REQUEST);
      const { node, own } = first.file.set;
      const contents = batch.map(({ file }) => file.content).join();
      let found = {};
      const refusal = await retryTransient(this.signal, async () => {
        const parameters = { contents, own, whole: first.whole };
        found = await get(panelPath(node, "lines"), parameters, this.signal);
      });
      const problem = refusal?.message ?? "This file has changed again since the list was read.";
      for (const { key, file } of batch) {
        const { lines, omitted } = found[file.content] ?? {};
        const read = lines && { key, rows: rowsOf(lines), omitted, isCrlf: bringsReturns(lines) };
        this.#lines.set(key, read ?? { problem });
      }
      this.#wanted = this.#wanted.filter((each) => !batch.includes(each));
      if (!this.signal.aborted) this.touch();
    }
  }
}

const version = (file) => `${file.content} ${file.modes[1]} ${file.path}`;
