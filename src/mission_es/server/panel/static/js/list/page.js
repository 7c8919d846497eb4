// All missions, with those that need their owner first. Parameters: search, state and limit.

import { get, session } from "../core/api.js";
import { h, update } from "../core/dom.js";
import { ago, counted, duration, moment, money, number } from "../core/format.js";
import { Resource, every, tick } from "../core/polling.js";
import { linkWith, link, replaceParameters } from "../core/route.js";
import { icon } from "../parts/icons.js";
import { readable } from "../parts/sentences.js";
import { badge, hasEnded, headline, tone } from "../parts/states.js";
import { button, empty, meter, segments, resourceView } from "../parts/widgets.js";
import { load } from "./load.js";
import { exampleButton, startButton } from "./start.js";

const PAGE = 50;
const REFRESH_MS = 1_000;
const FILTERS = {
  All: undefined,
  "Needs you": "attention",
  Unfinished: "unfinished",
  Done: "done",
  Failed: "failed",
};
const MARKDOWN_MARKS = /^#+ |^[-*] |\*\*|`/gm;
const URGENT = ["asking", "troubled", "paused"];

export class ListPage {
  constructor(root, signal) {
    document.title = "Missions · mission";
    const draw = () => this.#draw();
    Object.assign(this, {
      signal,
      missions: new Resource(signal, draw),
      load: new Resource(signal, draw),
    });
    const oninput = (event) => replaceParameters({ search: event.target.value, limit: null });
    const words = "Search by title or id";
    this.search = h("input", {
      type: "search",
      maxlength: 200,
      placeholder: words,
      "aria-label": words,
      oninput,
    });
    [this.gauges, this.filters, this.groups] = [h("div.stack"), h("div.filters"), h("div.stack")];
    root.replaceChildren(
      h(
        "div.page",
        h("header.top", h("h1", "Missions"), startButton()),
        this.gauges,
        h("div.tools", h("label.search", icon("search"), this.search), this.filters),
        this.groups,
      ),
    );
    every(REFRESH_MS, signal, draw);
  }

  navigate(parameters) {
    this.parameters = parameters;
    if (this.search.value !== (parameters.search ?? ""))
      this.search.value = parameters.search ?? "";
    this.#draw();
  }

  #draw() {
    const { search, state, archived } = this.parameters;
    const limit = Number(this.parameters.limit) || PAGE;
    const ask = (path, parameters) => get(path, parameters, this.signal);
    this.load.request("load", tick(REFRESH_MS), () => Promise.all([ask("/load"), ask("/summary")]));
    // Another filter is another list. While it loads, the old rows must not pass for its own.
    const revision = [search, archived, limit, tick(REFRESH_MS)].join();
    this.missions.request(`list ${state}`, revision, () =>
      loadMissions(ask, { search, state, archived, limit }),
    );
    update(
      this.gauges,
      resourceView(this.load, (answers) => load(...answers)),
    );
    update(
      this.filters,
      segments(
        "Filter",
        Object.entries(FILTERS).map(([label, value]) => [
          label,
          linkWith({ state: value, limit: null }),
          value === state,
        ]),
      ),
      button(
        "Archived too",
        "archive",
        () => replaceParameters({ archived: archived ? null : true }),
        {
          "aria-pressed": Boolean(archived),
        },
      ),
    );
    const ended = endedTotal(this.parameters, this.load.value?.[1]);
    update(
      this.groups,
      resourceView(this.missions, (missions) => listing(missions, ended)),
    );
  }
}

/** Each group is fetched by itself, so that an old mission that needs its owner is listed too. */
async function loadMissions(ask, { search, state, archived, limit }) {
  const fetch = (state) => ask("/missions", { search, state, archived, limit: limit + 1 });
  const [latest, unfinished = latest, urgent = latest] = await Promise.all(
    (state ? [state] : [undefined, "unfinished", "attention"]).map(fetch),
  );
  const lists = [latest, unfinished, urgent];
  const shown = lists.flatMap((missions) => missions.slice(0, limit));
  const [hasOlder, hasOlderUnfinished, hasOlderUrgent] = lists.map(({ length }) => length > limit);
  return {
    all: [...new Map(shown.map((mission) => [mission.id, mission])).values()],
    isCut: { "Needs you": hasOlderUrgent, "Under way": hasOlderUnfinished, Ended: hasOlder },
    next: hasOlder && limit + PAGE,
    filtered: search || state,
  };
}

/** How many missions have ended, if the summary has counted just those that the filter lists. */
function endedTotal({ search, state, archived }, summary) {
  if (search || archived || !summary) return null;
  const { done = 0, failed = 0 } = summary.by_status;
  return state ? { done, failed }[state] : done + failed;
}

function groupSize(shown, isCut, total) {
  if (!isCut || (total && total <= shown)) return number(shown);
  return `newest ${number(shown)} of ${total ? number(total) : "more"}`;
}

function listing({ all, isCut, next, filtered }, ended) {
  if (!all.length && filtered) {
    return h(
      "div.card",
      empty("search", "No mission matches", h("a.button", { href: link("/") }, "Show all")),
    );
  }
  if (!all.length) {
    return h(
      "div.card",
      empty(
        "tree",
        "No missions here yet",
        h(
          "p",
          "Give workers a goal, and watch them split it up and work through it. From a terminal:",
        ),
        h("code.command", 'mission run "Add tests for the parser"'),
        exampleButton(),
      ),
    );
  }
  const urgency = (mission) => URGENT.indexOf(headline(mission));
  const groups = {
    "Needs you": all.filter((each) => urgency(each) >= 0).sort((a, b) => urgency(a) - urgency(b)),
    "Under way": all.filter((each) => urgency(each) < 0 && !hasEnded(each.status)),
    Ended: all.filter((each) => hasEnded(each.status)),
  };
  return [
    Object.entries(groups)
      .filter(([, missions]) => missions.length)
      .map(([name, missions]) =>
        h(
          "section.group",
          { key: name, "aria-label": name },
          h(
            "h2",
            name,
            h("span.tag", groupSize(missions.length, isCut[name], name === "Ended" && ended)),
          ),
          h("ul.card.missions", missions.map(row)),
        ),
      ),
    next && button("Show older missions", null, () => replaceParameters({ limit: next })),
  ];
}

function remark(mission) {
  const state = headline(mission);
  if (state === "asking")
    return `${counted(mission.questions, "question is", "questions are")} waiting for an answer`;
  if (state === "troubled") return "A node keeps going wrong";
  if (mission.caveats.length) return `Done, with ${mission.caveats.join(", ")}`;
  // The rest of a pause's reason says what to type in a terminal.
  if (mission.paused) return readable(mission.paused.replace(/[:;][^:;]*`mission .*/s, "."));
  if (mission.result) return readable(mission.result.slice(0, 300)).replace(MARKDOWN_MARKS, "");
  return `${counted(mission.unfinished, "node")} to go`;
}

function row(mission) {
  const { id, node_count: count, status } = mission;
  const [ended, state] = [count - mission.unfinished, headline(mission)];
  return h(
    "li",
    { key: id },
    h(
      "a.summary",
      { href: link(`/missions/${id}`), class: tone(state) },
      h(
        "span.what",
        h(
          "span.title",
          h("strong", mission.title),
          hasEnded(status) && !mission.read && h("span.tag.fresh", "Unread"),
          mission.archived && h("span.tag", "Archived"),
        ),
        h(
          "span.note",
          h("span.id", id),
          mission.owner !== session.me.name && `${mission.owner} · `,
          remark(mission),
        ),
      ),
      h("span.state", badge(state)),
      h(
        "span.progress",
        hasEnded(status)
          ? counted(count, "node")
          : [
              `${number(ended)} of ${number(count)}`,
              meter(ended / count, `${ended} of ${count} nodes have ended`),
            ],
      ),
      h("span.cost", mission.cost != null && money(mission.cost)),
      h(
        "span.when",
        { title: moment(mission.created_at) },
        ago(mission.created_at),
        h("small", mission.total_ms != null && `took ${duration(mission.total_ms)}`),
      ),
    ),
    hasEnded(status) && h("a.button.small", { href: link(`/missions/${id}/review`) }, "Review"),
  );
}
