// The tree beside its timeline. It is virtualised: only the rows in view are in the DOM.

import { h, update } from "../core/dom.js";
import { duration, number } from "../core/format.js";
import { icon } from "../parts/icons.js";
import { readable } from "../parts/sentences.js";
import { mark } from "../parts/states.js";
import { button, iconButton } from "../parts/widgets.js";
import { Outline } from "./outline.js";
import { bars, extent, legend, ticks } from "./timeline.js";

const OVERSCAN_ROWS = 8;

export class Tree {
  #outline = new Outline();
  #rows = [];
  #cursor = null;
  #zoomed = false;
  #categories = new Map();
  #cursorInView = false;

  /** `choose` is given the id of a node to open. */
  constructor(signal, choose) {
    this.choose = choose;
    this.tools = h("div.tools");
    this.axis = h("div.track");
    this.sheet = h("div.sheet", { role: "presentation" });
    this.nothing = h("p.nothing", { hidden: true }, "No node matches.");
    this.legend = h("ul.legend", { "aria-label": "Legend" });
    const onkeydown = (event) => this.#onKeyDown(event);
    this.view = h(
      "div.rows",
      { role: "tree", tabindex: 0, "aria-label": "Nodes", onkeydown },
      this.sheet,
    );
    this.element = h(
      "div.tree",
      this.tools,
      h(
        "div.axis",
        { "aria-hidden": true },
        h("span.name", "Node"),
        h("span.took", "Time"),
        this.axis,
      ),
      this.nothing,
      this.view,
      this.legend,
    );
    this.view.addEventListener("scroll", () => {
      this.#cursorInView = this.#scrollFor(this.#row()) === this.view.scrollTop;
      this.#paint();
    });
    // Content above the tree loads later and resizes it. Keep the cursor's row in view.
    const onResize = () =>
      this.#cursorInView && this.#row() ? this.#moveTo(this.#row()) : this.#paint();
    const watcher = new ResizeObserver(() => requestAnimationFrame(onResize));
    watcher.observe(this.view);
    signal.addEventListener("abort", () => watcher.disconnect());
  }

  show(snapshot, selected, isLive) {
    const moved = selected !== this.selected && snapshot.nodes.has(selected);
    const changed = snapshot !== this.snapshot || snapshot.receivedAt !== this.receivedAt;
    Object.assign(this, { snapshot, selected, isLive, receivedAt: snapshot.receivedAt });
    if (moved) this.#outline.reveal(snapshot, selected);
    if (moved || changed) this.#layOut();
    else this.#paint();
    const row = moved && this.#rows.find((each) => each.node.id === selected && !each.shared);
    if (row && this.#row()?.node.id !== selected) this.#moveTo(row);
  }

  #layOut(change) {
    change?.();
    this.#rows = this.#outline.rows(this.snapshot);
    this.nothing.hidden = this.#rows.length > 0;
    this.sheet.style.setProperty("--rows", this.#rows.length);
    this.#paint();
  }

  #paint() {
    if (!this.snapshot) return;
    const now = this.snapshot.elapsed(this.isLive);
    const subject = this.#zoomed && this.snapshot.nodes.get(this.selected);
    const [from, to] = subject ? extent(subject, now) : [0, now];
    const { scrollTop, clientHeight } = this.view;
    const [height, width] = [this.#rowHeight(), this.axis.clientWidth];
    const first = Math.max(0, Math.floor(scrollTop / height) - OVERSCAN_ROWS);
    const rows = this.#rows.slice(
      first,
      first + Math.ceil(clientHeight / height) + 2 * OVERSCAN_ROWS,
    );
    for (const [name, value] of Object.entries({ start: from, range: to - from || 1, now })) {
      this.element.style.setProperty(`--${name}`, value);
    }
    update(this.tools, this.#tools());
    update(this.axis, ticks(from, to, width));
    update(
      this.sheet,
      rows.map((row, index) => this.#render(row, first + index, now)),
    );
    update(this.legend, legend(this.#categories, rows));
    if (rows.some((row) => row.key === this.#cursor)) {
      this.view.setAttribute("aria-activedescendant", `row-${this.#cursor}`);
    } else this.view.removeAttribute("aria-activedescendant");
  }

  #tools() {
    const outline = this.#outline;
    const filter = (changes) => this.#layOut(() => Object.assign(outline, changes).setAll(null));
    const oninput = (event) => filter({ search: event.target.value });
    return [
      h(
        "label.search",
        icon("search"),
        h("input", {
          type: "search",
          placeholder: "Find",
          "aria-label": "Find a node",
          oninput,
        }),
      ),
      button("Problems", "trouble", () => filter({ problemsOnly: !outline.problemsOnly }), {
        "aria-pressed": outline.problemsOnly,
      }),
      h("span.spacer"),
      iconButton(
        "Fit the timeline to the open node",
        "zoom",
        () => this.#layOut(() => (this.#zoomed = !this.#zoomed)),
        { "aria-pressed": this.#zoomed, disabled: !this.selected },
      ),
      iconButton("Expand all", "expand", () => this.#layOut(() => outline.setAll(true))),
      iconButton("Collapse all", "collapse", () => this.#layOut(() => outline.setAll(false))),
    ];
  }

  #render(row, index, now) {
    const { node } = row;
    const note = readable(node.note, this.snapshot.nodes);
    const [from, to] = extent(node, now);
    const onclick = (event) => {
      this.#cursor = row.key;
      if (row.open !== null && event.target.closest(".toggle")) this.#toggle(row);
      else this.choose(node.id);
    };
    return h(
      "div.row",
      {
        key: row.key,
        id: `row-${row.key}`,
        role: "treeitem",
        onclick,
        class: row.key === this.#cursor ? "cursor" : null,
        style: { "--index": index, "--level": row.level - 1 },
        "aria-level": row.level,
        "aria-posinset": row.place,
        "aria-setsize": row.of,
        "aria-expanded": row.open,
        "aria-selected": node.id === this.selected,
      },
      h(
        "span.name",
        { title: note ? `${node.title}\n${note}` : node.title },
        h("span.toggle", row.open !== null && icon("chevron"), row.shared && icon("link")),
        mark(node.state),
        h("span.title", node.title),
        node.troubled && mark("troubled"),
        row.shared && h("span.tag", "shared"),
        row.open === false && h("span.tag", number(node.children.length)),
        h("span.note", note),
      ),
      h("span.took", duration(to - from)),
      h("span.track", { "aria-hidden": true }, bars(node, now)),
    );
  }

  #toggle(row) {
    this.#layOut(() => this.#outline.toggle(row));
  }

  #row() {
    return this.#rows.find((row) => row.key === this.#cursor);
  }

  #rowHeight() {
    return parseFloat(getComputedStyle(this.view).getPropertyValue("--row"));
  }

  /** The nearest scroll position at which a row is in sight. */
  #scrollFor(row) {
    const height = this.#rowHeight();
    const [top, { scrollTop, clientHeight }] = [this.#rows.indexOf(row) * height, this.view];
    return Math.min(top, Math.max(scrollTop, top + height - clientHeight));
  }

  #moveTo(row) {
    [this.#cursor, this.#cursorInView] = [row.key, true];
    this.view.scrollTop = this.#scrollFor(row);
    this.#paint();
  }

  #onKeyDown(event) {
    const [rows, row] = [this.#rows, this.#row()];
    if (!rows.length || event.altKey || event.ctrlKey || event.metaKey) return;
    const page = Math.floor(this.view.clientHeight / this.#rowHeight());
    const step = (count) =>
      this.#moveTo(rows[Math.max(0, Math.min(rows.length - 1, rows.indexOf(row) + count))]);
    const action = {
      ArrowDown: () => step(1),
      ArrowUp: () => step(-1),
      PageDown: () => step(page),
      PageUp: () => step(-page),
      Home: () => step(-Infinity),
      End: () => step(Infinity),
      ArrowRight: () => (row?.open === false ? this.#toggle(row) : step(row?.open ? 1 : 0)),
      ArrowLeft: () => (row?.open ? this.#toggle(row) : this.#moveTo(row?.parent ?? rows[0])),
      Enter: () => this.choose((row ?? rows[0]).node.id),
    }[event.key === " " ? "Enter" : event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
