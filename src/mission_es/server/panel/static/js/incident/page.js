// Opening an exported mission, to be looked at like any other.

import { Refusal, send } from "../core/api.js";
import { h, update } from "../core/dom.js";
import { navigateTo, link } from "../core/route.js";
import { empty, loading, refusalAlert } from "../parts/widgets.js";

const MAX_MIB = 64;

export class IncidentPage {
  constructor(root, signal) {
    document.title = "Incidents · mission";
    this.signal = signal;
    this.outcome = h("div");
    const onchange = ({ target }) => this.#open(target.files[0]).then(() => (target.value = ""));
    const zone = h(
      "div.card.drop",
      empty(
        "upload",
        "Drop an export here",
        h(
          "p",
          "It opens with its tree, timeline, slider and explanations. Nothing is imported, and nothing runs.",
        ),
        h(
          "label.button.primary",
          "Choose a file",
          h("input.visually-hidden", { type: "file", onchange }),
        ),
        h(
          "p",
          "Make one with Export on a mission's page, or with ",
          h("code.command", "mission export ID"),
        ),
        this.outcome,
      ),
    );
    for (const name of ["dragover", "dragleave", "drop"]) {
      zone.addEventListener(name, (event) => {
        event.preventDefault();
        zone.classList.toggle("over", name === "dragover");
        if (name === "drop") this.#open(event.dataTransfer.files[0]);
      });
    }
    root.replaceChildren(h("div.page", h("header.top", h("h1", "Open an incident")), zone));
  }

  async #open(file) {
    if (!file) return;
    update(this.outcome, loading());
    try {
      if (file.size > MAX_MIB * 2 ** 20) {
        throw new Refusal(
          "too-large",
          `The panel opens up to ${MAX_MIB} MiB; use \`mission replay\`.`,
        );
      }
      const { source } = await send("/panel/incidents", file);
      if (!this.signal.aborted) navigateTo(link(`/missions/${source}`));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      update(this.outcome, refusalAlert(error));
    }
  }
}
