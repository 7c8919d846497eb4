// One mission or incident, now or at an earlier event. Parameters: node, tab, attempt and at.

import { get, panelPath, session } from "../core/api.js";
import { h, update } from "../core/dom.js";
import { moment } from "../core/format.js";
import { Resource, every, tick } from "../core/polling.js";
import { navigateTo, linkWith, replaceParameters } from "../core/route.js";
import { Inspector } from "../node/inspector.js";
import { tone } from "../parts/states.js";
import { dismissError, toastRefusal } from "../parts/toast.js";
import { loading, refusedPage, resourceView } from "../parts/widgets.js";
import { markdown } from "../text/markdown.js";
import { plain } from "../text/plain.js";
import { caveats } from "./caveats.js";
import { heading, displayState } from "./heading.js";
import { Snapshot, follow } from "./snapshot.js";
import { plan } from "./plan.js";
import { Questions } from "./questions.js";
import { Slider } from "./slider.js";
import { Tree } from "./tree.js";
import { unsentDrafts } from "./unsent.js";
import { explanation } from "./explanation.js";

const EXPLANATION_REFRESH_MS = 10_000;

export class MissionPage {
  #present = null;
  #state = null;
  /** The past snapshot on the screen, if any. It stays there while the next one loads. */
  #past = null;
  #requestedVersion = null;

  constructor(root, signal, source) {
    Object.assign(this, { root, signal, source, isIncident: source.startsWith("incident-") });
    const draw = () => this.#draw();
    this.pastResource = new Resource(signal, () => this.#onPastLoaded(), 0);
    this.why = new Resource(signal, draw);
    this.tree = new Tree(signal, (node) => navigateTo(linkWith({ node, attempt: null })));
    this.slider = new Slider((version, back) => this.#seek(version, back));
    this.inspector = new Inspector(signal, draw, () => {
      navigateTo(linkWith({ node: null, tab: null, attempt: null }));
      this.tree.view.focus();
    });
    this.heading = h("header.heading");
    this.questions = new Questions(draw);
    this.answer = h("div.answer");
    this.layout = h(
      "div.mission",
      this.heading,
      h(
        "div.columns",
        h(
          "div.overview",
          this.questions.element,
          this.answer,
          h("section.card.explorer", this.tree.element, this.slider.element),
        ),
        this.inspector.element,
      ),
    );
    root.replaceChildren(h("div.page", loading()));
    every(1_000, signal, draw);
    follow(source, this.isIncident, signal, (snapshot) => {
      if (!this.#present) root.replaceChildren(this.layout);
      if (snapshot.mission.state !== this.#state) dismissError();
      [this.#present, this.#state] = [snapshot, snapshot.mission.state];
      draw();
    }).then((refusal) => refusal && this.#showRefusal(refusal));
  }

  navigate(parameters) {
    this.parameters = parameters;
    const { at } = parameters;
    if (!at) this.#past = this.#requestedVersion = null;
    else if (at !== String(this.#past?.at)) this.#fetchPast({ at });
    this.#draw();
  }

  #seek(version, back) {
    this.#requestedVersion = version;
    if (version === null) return replaceParameters({ at: null });
    this.#fetchPast({ version, back });
    this.#draw();
  }

  #fetchPast(where) {
    this.pastResource.request("past", Symbol(), async () => {
      const past = await get(panelPath(this.source, "past"), where, this.signal);
      return new Snapshot().merge({ ...past, where });
    });
  }

  #onPastLoaded() {
    const { value, refusal } = this.pastResource;
    // The user may have gone back to the present meanwhile.
    if (this.#requestedVersion === null && !this.parameters.at) return;
    if (refusal) {
      toastRefusal(refusal);
      return replaceParameters({ at: null });
    }
    this.#past = value;
    // The server may answer with a position near the one that was asked for.
    if (this.#requestedVersion === value.where.version) this.#requestedVersion = null;
    else if (this.#requestedVersion === null && value.where.at !== this.parameters.at) return;
    const reachedEnd = value.where.version && value.version === this.#present?.version;
    replaceParameters({ at: reachedEnd ? null : value.at });
  }

  #showRefusal(refusal) {
    this.#present = null;
    this.root.replaceChildren(refusedPage(refusal));
  }

  #draw() {
    if (!this.#present || this.signal.aborted) return;
    const [present, past, { source, isIncident }] = [this.#present, this.#past, this];
    const snapshot = past ?? present;
    const isLive = !past && !isIncident && snapshot.mission.unfinished > 0;
    const context = {
      source,
      snapshot,
      isIncident,
      isLive,
      at: past?.at,
      maySteer: !past && !isIncident && session.me.may_write,
      revision: `${snapshot.mission.position} ${isLive && tick(EXPLANATION_REFRESH_MS)}`,
    };
    if (!past)
      this.why.request("why", context.revision, () =>
        get(panelPath(source, "why"), {}, this.signal),
      );
    document.title = `${plain(snapshot.mission.title)} · mission`;
    this.layout.classList.toggle("past", Boolean(past));
    update(this.heading, heading(context));
    this.questions.show(context);
    // The explanation would only repeat the plan or the question above it.
    const isRepeated =
      !past && Boolean(snapshot.steering?.plan || snapshot.root.state === "asking");
    update(
      this.answer,
      h(
        "div.requests",
        plan(context),
        context.maySteer && unsentDrafts(snapshot, this.questions, () => this.#draw()),
      ),
      caveats(snapshot.mission),
      h(
        "section.card.explanation",
        { class: tone(displayState(snapshot)), "aria-label": "Why", hidden: isRepeated },
        past && h("p.eyebrow", `As it was on ${moment(past.now)}, at #${past.at}`),
        snapshot.mission.status === "done" && h("div.outcome", markdown(snapshot.mission.result)),
        past
          ? explanation(past.why, context)
          : resourceView(this.why, (why) => explanation(why, context)),
      ),
    );
    this.inspector.show(context, this.parameters);
    this.tree.show(snapshot, this.parameters.node, isLive);
    this.slider.show({ present, past, requestedVersion: this.#requestedVersion, isIncident });
  }
}
