// The slider that shows the mission as it was at any of its events.

import { h, update } from "../core/dom.js";
import { moment, number } from "../core/format.js";
import { button, iconButton } from "../parts/widgets.js";

export class Slider {
  #shown = 1;

  /**
   * `seek` is given the number of one of the mission's events, or null for the present, and whether
   * the user moves back. The server skips in that direction over states that never held.
   */
  constructor(seek) {
    this.seek = seek;
    const oninput = () => this.#move(0);
    this.range = h("input", { type: "range", min: 1, "aria-label": "Event", oninput });
    this.caption = h("div.caption");
    this.banner = h("div");
    this.element = h(
      "div.slider",
      iconButton("Previous event", "back", () => this.#move(-1)),
      this.range,
      iconButton("Next event", "chevron", () => this.#move(1)),
      this.caption,
      this.banner,
    );
  }

  #move(count) {
    const version = Math.max(1, this.range.valueAsNumber + count);
    this.seek(version < Number(this.range.max) ? version : null, version < this.#shown);
  }

  /** `requestedVersion` is where the user has dragged it, while that snapshot is still loading. */
  show({ present, past, requestedVersion, isIncident }) {
    const last = present.version ?? 1;
    const version = requestedVersion ?? past?.version ?? last;
    this.#shown = version;
    const place = `Event ${number(version)} of ${number(last)}`;
    Object.assign(this.range, { max: last, value: version, disabled: !present.version });
    this.range.ariaValueText = place;
    this.range.style.setProperty("--share", last > 1 ? (version - 1) / (last - 1) : 1);
    const event = past?.version === version && past.event;
    const moving = !isIncident && present.mission.unfinished > 0;
    // On a small screen the slider is often out of sight, so the past needs a sign of its own.
    update(
      this.banner,
      past &&
        h(
          "div.past-banner",
          { role: "status" },
          h("span", h("strong", "The past: "), moment(past.now)),
          button("Back to the present", null, () => this.seek(null), { class: "primary" }),
        ),
    );
    update(
      this.caption,
      h(
        "span.place",
        h("strong", present.version && place),
        h("span", event ? `${event.type} · ${moment(event.at)}` : "Drag to go back in time"),
      ),
      past || requestedVersion
        ? button(moving ? "Back to live" : "To the end", null, () => this.seek(null), {
            class: "primary",
          })
        : h("span.live", { class: moving ? "on" : null }, moving ? "Live" : "Latest"),
    );
  }
}
