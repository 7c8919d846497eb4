// The details of the selected node, in tabs beside the tree.

import { h, update } from "../core/dom.js";
import { capital } from "../core/format.js";
import { Resource } from "../core/polling.js";
import { linkWith, replaceParameters } from "../core/route.js";
import { nodeButtons } from "../mission/buttons.js";
import { ancestors } from "../mission/outline.js";
import { badge } from "../parts/states.js";
import { iconButton, segments, resourceView } from "../parts/widgets.js";
import { diff } from "./diff.js";
import { events } from "./events.js";
import { notes, prompt, result } from "./texts.js";
import { transcript } from "./transcript.js";
import { why } from "./why.js";

// A tab has `load(context, previousValue)` and `view(value, context)`. It may also have:
// - `absent(context)`, which returns a sentence if there is nothing to load;
// - `revision(context)`, if its data can change without a new event;
// - `byAttempt`, to get a picker for the attempt.
const TABS = { why, prompt, notes, result, transcript, diff, events };

export class Inspector {
  #id = null;

  constructor(signal, changed, close) {
    Object.assign(this, { signal, changed, close, content: new Resource(signal, changed) });
    // In a search box that has text, Esc only clears that.
    const onkeydown = ({ key, target }) => {
      if (key === "Escape" && !target.value) close();
    };
    this.element = h("aside.card.inspector", {
      "aria-label": "Node",
      tabindex: -1,
      hidden: true,
      onkeydown,
    });
  }

  show(page, parameters) {
    const id = parameters.node ?? null;
    const opened = id && id !== this.#id;
    this.#id = id;
    this.element.hidden = !id;
    if (!id) return;
    const node = page.snapshot.nodes.get(id);
    const close = iconButton("Close", "close", this.close);
    if (!node) {
      const words = page.at
        ? "This node did not exist yet at this point."
        : "The mission has no such node.";
      return update(this.element, h("header", h("h2", id), close), h("p.nothing", words));
    }
    const name = Object.hasOwn(TABS, parameters.tab) ? parameters.tab : "why";
    const attempts = node.spans.reduce((most, span) => Math.max(most, span[3]), 0);
    const attempt = Number(parameters.attempt) || null;
    const { signal, changed } = this;
    const context = { ...page, node, attempt, attempts, parameters, signal, changed };
    update(
      this.element,
      h(
        "header",
        breadcrumbs(page.snapshot, id),
        h("h2", node.title),
        close,
        h(
          "div.standing",
          badge(node.state),
          node.troubled && badge("troubled"),
          h("span.id", id),
          h("span.spacer"),
          page.maySteer && nodeButtons(node, page.snapshot),
        ),
      ),
      tabs(name),
      h(
        "div.tab",
        { key: `${id} ${name}`, role: "tabpanel", tabindex: 0, "aria-labelledby": `tab-${name}` },
        this.#body(name, context),
      ),
    );
    // On a narrow screen the inspector covers the tree, so it takes the focus.
    if (opened && getComputedStyle(this.element).position === "fixed") this.element.focus();
  }

  #body(name, context) {
    const [tab, { node, parameters }] = [TABS[name], context];
    const absence = tab.absent?.(context);
    if (absence) return h("p.nothing", absence);
    const { attempt, attempts } = context;
    const picker = (shown) => tab.byAttempt && attemptPicker(attempts, shown);
    if (
      tab.byAttempt &&
      attempt &&
      !(Number.isInteger(attempt) && 0 < attempt && attempt <= attempts)
    ) {
      return [
        picker(attempt),
        h("p.nothing", `It has no attempt ${attempt}${context.at ? " yet" : ""}.`),
      ];
    }
    // With no attempt chosen, a tab picks its own, which need not be the last.
    const subject = [
      node.id,
      name,
      tab.byAttempt && (attempt ?? `up to ${attempts}`),
      context.at,
    ].join();
    const revision = [context.revision, parameters.limit, tab.revision?.(context)].join();
    this.content.request(subject, revision, (before) => tab.load(context, before));
    return [
      attempts > 1 && picker(attempt ?? this.content.value?.attempt),
      resourceView(this.content, (value) => tab.view(value, context)),
    ];
  }
}

const breadcrumbs = (snapshot, id) =>
  h(
    "nav.breadcrumbs",
    { "aria-label": "Ancestors" },
    ancestors(snapshot, id)
      .reverse()
      .map((node) => h("a", { href: linkWith({ node }) }, snapshot.nodes.get(node).title)),
  );

function tabs(chosen) {
  const names = Object.keys(TABS);
  const choose = (tab) => replaceParameters({ tab, limit: null });
  function onkeydown(event) {
    const place = names.indexOf(chosen);
    const to = { ArrowLeft: place - 1, ArrowRight: place + 1, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    choose(names.at(to % names.length));
    event.currentTarget.querySelector("[aria-selected=true]").focus();
  }
  return h(
    "div.tabs",
    { role: "tablist", onkeydown },
    names.map((name) =>
      h(
        "button",
        {
          id: `tab-${name}`,
          role: "tab",
          "aria-selected": name === chosen,
          tabindex: name === chosen ? 0 : -1,
          onclick: () => choose(name),
        },
        capital(name),
      ),
    ),
  );
}

function attemptPicker(attempts, chosen) {
  const numbers = Array.from({ length: attempts }, (_, index) => index + 1);
  return h(
    "div.picker",
    "Attempt",
    segments(
      "Attempt",
      numbers.map((attempt) => [attempt, linkWith({ attempt }), attempt === chosen]),
    ),
  );
}
