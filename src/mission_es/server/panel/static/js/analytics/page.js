// The read models' figures over a period. Parameters: period, or from and to.
// Those two are read as `mission stats` reads --since and --until: a date is its first local moment.

import { get } from "../core/api.js";
import { h, update } from "../core/dom.js";
import { Resource, every, tick } from "../core/polling.js";
import { link, replaceParameters } from "../core/route.js";
import { empty, segments, resourceView } from "../parts/widgets.js";
import { report } from "./report.js";

const PERIODS = {
  "24h": "24 hours",
  "7d": "7 days",
  "30d": "30 days",
  "90d": "90 days",
  all: "All",
};
const DEFAULT_PERIOD = "7d";
const REFRESH_MS = 15_000;

/** A local date or time, for a server in any zone. What is neither is left for it to refuse. */
function instant(typed) {
  const time = new Date(/^\d{4}-\d\d-\d\d$/.test(typed) ? `${typed}T00:00` : typed);
  return /^\d{4}-/.test(typed) && !isNaN(time) ? time.toISOString() : typed;
}

function periodWords({ since, until }) {
  const times = new Intl.DateTimeFormat(undefined, {
    dateStyle: "medium",
    timeStyle: "short",
    hourCycle: "h23",
  });
  const [from, to] = [since, until].map((end) => times.format(new Date(end)));
  return `From ${from} to ${to}, in the time zone ${times.resolvedOptions().timeZone}. Figures are kept by the hour.`;
}

export class AnalyticsPage {
  constructor(root, signal) {
    document.title = "Analytics · mission";
    Object.assign(this, { signal, stats: new Resource(signal, () => this.#draw()) });
    const day = (name, label) =>
      h(
        "label.check",
        label,
        h("input", {
          type: "date",
          onchange: (event) => replaceParameters({ [name]: event.target.value, period: null }),
        }),
      );
    this.days = { from: day("from", "From"), to: day("to", "Before") };
    [this.periods, this.body] = [h("div"), h("div.stack")];
    root.replaceChildren(
      h(
        "div.page",
        h(
          "header.top",
          h("h1", "Analytics"),
          h("div.filters", this.periods, Object.values(this.days)),
        ),
        this.body,
      ),
    );
    every(REFRESH_MS, signal, () => this.#draw());
  }

  navigate(parameters) {
    this.parameters = parameters;
    for (const [name, { control }] of Object.entries(this.days)) {
      if (control.value !== (parameters[name] ?? "")) control.value = parameters[name] ?? "";
    }
    this.#draw();
  }

  #draw() {
    const { from, to, period = from || to ? null : DEFAULT_PERIOD } = this.parameters;
    const range = period
      ? { since: period === "all" ? null : period }
      : { since: instant(from), until: instant(to) };
    this.stats.request(JSON.stringify(range), tick(REFRESH_MS), () =>
      get("/stats", range, this.signal),
    );
    update(
      this.periods,
      segments(
        "Period",
        Object.entries(PERIODS).map(([value, label]) => [
          label,
          link("/analytics", { period: value }),
          value === period,
        ]),
      ),
    );
    update(
      this.body,
      resourceView(this.stats, (stats) => [
        h("p.quiet.period", periodWords(stats)),
        stats.workers.length
          ? report(stats)
          : h(
              "div.card",
              empty(
                "chart",
                "Nothing ran in this period",
                h("p", "Choose a longer one, or start a mission."),
              ),
            ),
      ]),
    );
  }
}
