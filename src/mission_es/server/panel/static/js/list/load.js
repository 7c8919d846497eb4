// The machine's load, and banners for what holds up all missions: low memory and outages.

import { h } from "../core/dom.js";
import { counted, moment, number } from "../core/format.js";
import { icon } from "../parts/icons.js";
import { readable } from "../parts/sentences.js";
import { figure, meter } from "../parts/widgets.js";

export function load({ capacity, used, workers, max_concurrent, queued, ...rest }, summary) {
  const outOf = (part, whole) => [
    h("span.quiet", ` of ${number(whole)}`),
    meter(part / whole, `${part} of ${whole}`),
  ];
  const warn = (words) => h("p.banner.tone-warn", icon("trouble"), words);
  const aside = (words) => h("small", words);
  return [
    h(
      "dl.card.figures",
      { "aria-label": "Load" },
      figure("Cores in use", number(used), outOf(used, capacity)),
      figure("Workers", number(workers), outOf(workers, max_concurrent)),
      figure(
        "Queued nodes",
        number(queued),
        aside(
          rest.reserved_by.length
            ? `${number(rest.reserved_by.length)} reserved the next turn`
            : "Waiting costs nothing",
        ),
      ),
      figure(
        "Unfinished missions",
        number(summary.unfinished),
        aside(counted(summary.unread.length, "unread result")),
      ),
    ),
    rest.memory_gate === "closed" &&
      warn("Free memory is below the floor, or unknown, so nothing new starts."),
    rest.outages.map(({ provider, kind, until, detail }) =>
      warn(`${provider} is paused (${kind}) until ${moment(until)}. ${readable(detail)}`),
    ),
  ];
}
