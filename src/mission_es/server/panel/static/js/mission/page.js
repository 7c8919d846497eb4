// One mission or incident, now or at an earlier event. Parameters: node, tab, attempt and at.

import { get, panelPath, session } from "../core/api.js";
import { h, update } from "../core/dom.js";
import { moment } from "../core/format.js";
import { Resource, every, tick } from "../core/pacing.js";
import { go, here, link, shift } from "../core/route.js";
import { Inspector } from "../node/inspector.js";
import { tone } from "../parts/states.js";
import { empty, loading, shown, toast } from "../parts/widgets.js";
import { heading, standing } from "./heading.js";
import { Scene, follow } from "./model.js";
import { question } from "./questions.js";
import { Slider } from "./slider.js";
import { Tree } from "./tree.js";
import { verdict } from "./verdict.js";

const WORDS_GO_STALE_MS = 10_000;

export class MissionPage {
  #present = null;
  /** The earlier scene on the screen. It stays until the next one has come. */
  #past = null;
  #sought = null;

  constructor(root, signal, source) {
    Object.assign(this, { root, signal, source, isIncident: source.startsWith("incident-") });
    const draw = () => this.#draw();
    this.earlier = new Resource(signal, () => this.#arrive(), 0);
    this.why = new Resource(signal, draw);
    this.tree = new Tree(signal, (node) => go(here({ node, attempt: null })));
    this.slider = new Slider((version) => this.#seek(version));
    this.inspector = new Inspector(signal, draw, () => {
      go(here({ node: null, tab: null, attempt: null }));
      this.tree.view.focus();
    });
    this.heading = h("header.heading");
    this.answer = h("div.answer");
    this.layout = h(
      "div.mission",
      this.heading,
      h(
        "div.columns",
        h(
          "div.overview",
          this.answer,
          h("section.card.explorer", this.tree.element, this.slider.element),
        ),
        this.inspector.element,
      ),
    );
    root.replaceChildren(h("div.page", loading()));
    every(1_000, signal, draw);
    follow(source, this.isIncident, signal, (scene) => {
      if (!this.#present) root.replaceChildren(this.layout);
      this.#present = scene;
      draw();
    }).then((refusal) => refusal && this.#refuse(refusal));
  }

  navigate(parameters) {
    this.parameters = parameters;
    const { at } = parameters;
    if (!at) this.#past = this.#sought = null;
    else if (at !== String(this.#past?.at)) this.#fetchPast({ at });
    this.#draw();
  }

  #seek(version) {
    this.#sought = version;
    if (version === null) return shift({ at: null });
    this.#fetchPast({ version });
    this.#draw();
  }

  #fetchPast(where) {
    this.earlier.want("past", Symbol(), async () =>
      new Scene().take(await get(panelPath(this.source, "past"), where, this.signal)),
    );
  }

  #arrive() {
    const { value, refusal } = this.earlier;
    if (this.#sought === null && !this.parameters.at) return; // the reader has gone back to live
    if (refusal) {
      toast(refusal.message, true);
      return shift({ at: null });
    }
    this.#past = value;
    if (this.#sought === null) return this.#draw();
    if (this.#sought === value.version) this.#sought = null;
    shift({ at: value.at });
  }

  #refuse(refusal) {
    this.#present = null;
    this.root.replaceChildren(
      h(
        "div.page",
        empty(
          "search",
          "Nothing to show",
          h("p", refusal.message),
          h("a.button", { href: link("/") }, "All missions"),
        ),
      ),
    );
  }

  #draw() {
    if (!this.#present) return;
    const [present, past, { source, isIncident }] = [this.#present, this.#past, this];
    const scene = past ?? present;
    const ticking = !past && !isIncident && scene.mission.unfinished > 0;
    const context = {
      source,
      scene,
      isIncident,
      ticking,
      at: past?.at,
      maySteer: !past && !isIncident && session.me.may_write,
      stamp: `${scene.mission.position} ${ticking && tick(WORDS_GO_STALE_MS)}`,
    };
    if (!past)
      this.why.want("why", context.stamp, () => get(panelPath(source, "why"), {}, this.signal));
    document.title = `${scene.mission.title} · mission`;
    this.layout.classList.toggle("past", Boolean(past));
    update(this.heading, heading(context));
    update(
      this.answer,
      h(
        "section.card.verdict",
        { class: tone(standing(scene)), "aria-label": "Why" },
        past && h("p.eyebrow", `As it was on ${moment(past.now)}, at #${past.at}`),
        scene.mission.status === "done" &&
          h("p.prose.outcome", { tabindex: 0 }, scene.mission.result),
        past ? verdict(past.why, context) : shown(this.why, (why) => verdict(why, context)),
      ),
      scene.questions.map((asked) => question(asked, context.maySteer)),
    );
    this.inspector.show(context, this.parameters);
    this.tree.show(scene, this.parameters.node, ticking);
    this.slider.show({ present, past, sought: this.#sought, isIncident });
  }
}
