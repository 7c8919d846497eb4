// The server's statistics as figures and charts. It only fills in empty steps, and sums days.

import { h } from "../core/dom.js";
import { capital, compact, counted, duration, money, number, percent } from "../core/format.js";
import { outcomeCategory, outcomeWord, waitCategory } from "../mission/timeline.js";
import { figure } from "../parts/widgets.js";
import { asTable, card, columns, ranking, table } from "./charts.js";

const STEP_MS = { hour: 3_600_000, day: 86_400_000 };
const MAX_STEPS = 400;
const COLOURS = 5;
const RANKS = ["p50", "p90", "p99", "max"];

const DAY = { month: "short", day: "numeric" };
const TIME = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
/** The server adds days up in UTC, as the SQL views do. Hours are the same in any zone. */
const LABELS = {
  day: new Intl.DateTimeFormat("en-US", { ...DAY, timeZone: "UTC" }),
  hour: new Intl.DateTimeFormat("en-US", { ...DAY, ...TIME }),
};

const label = (at, step) => LABELS[step].format(at);

/** How a chart is divided, and whether it shows only part of the period. */
function division(stats, step) {
  const isCut = steps(stats, step)[0] > Date.parse(stats.since);
  const cut = isCut ? `. Only the last ${MAX_STEPS} days are drawn; the numbers have all` : "";
  return `by ${step === "day" ? "day (UTC)" : "hour (local time)"}${cut}`;
}

/** The start of each of the period's latest steps. The server leaves out the empty ones. */
function steps({ since, until }, step) {
  const size = STEP_MS[step];
  const end = Math.ceil(Date.parse(until) / size);
  const first = Math.max(Math.floor(Date.parse(since) / size), end - MAX_STEPS);
  return Array.from({ length: Math.max(0, end - first) }, (_, index) => (first + index) * size);
}

const tokens = ({ input_tokens: input, output_tokens: output }) =>
  input == null && output == null ? null : input + output;

const none = (words) => h("p.nothing", words);

export const report = (stats) => [
  totals(stats.totals),
  h(
    "div.charts",
    overTime(stats),
    causes(stats),
    waits(stats),
    cost(stats),
    percentiles(stats.totals),
  ),
  workers(stats),
];

function totals(all) {
  const aside = (words) => h("small", words);
  const unpriced =
    all.attempts_without_cost > 0 && `${counted(all.attempts_without_cost, "attempt")} unpriced`;
  return h(
    "dl.card.figures",
    { "aria-label": "Totals" },
    figure(
      "Missions done",
      number(all.missions_done),
      aside(`${number(all.missions_failed)} failed`),
    ),
    figure(
      "Success rate",
      percent(all.success_rate),
      aside(`${percent(all.node_success_rate)} of nodes`),
    ),
    figure("Nodes done", number(all.nodes_done), aside(counted(all.attempts, "attempt"))),
    figure("Utilisation", percent(all.utilisation), aside("of the cores on offer")),
    figure("Cost", money(all.cost), aside(unpriced || `${compact(tokens(all) ?? 0)} tokens`)),
  );
}

function overTime(stats) {
  const { step, throughput } = stats;
  const byStart = new Map(throughput.map((point) => [Date.parse(point.start), point]));
  const points = (...names) =>
    steps(stats, step).map((at) => [
      label(at, step),
      ...names.map((name) => byStart.get(at)?.[name] ?? 0),
    ]);
  const rows = (format, ...names) =>
    throughput.map((point) => [
      label(Date.parse(point.start), step),
      ...names.map((name) => format(point[name])),
    ]);
  return [
    card(
      "Throughput",
      `Nodes that ended, ${division(stats, step)}`,
      columns(
        [
          ["Done", "category-ok"],
          ["Failed", "category-lost"],
        ],
        points("nodes_done", "nodes_failed"),
        number,
        { whole: true, axis: compact },
      ),
      asTable(
        "Throughput",
        [capital(step), "Nodes done", "Nodes failed", "Missions done", "Missions failed"],
        rows(number, "nodes_done", "nodes_failed", "missions_done", "missions_failed"),
      ),
    ),
    card(
      "Utilisation",
      `The share of the capacity that workers held, ${division(stats, step)}`,
      columns([["In use", "category-live"]], points("utilisation"), percent, {
        axis: (share) => `${number(share * 100)}%`,
      }),
      asTable("Utilisation", [capital(step), "In use"], rows(percent, "utilisation")),
    ),
  ];
}

const causes = ({ failure_causes: found }) =>
  card(
    "Failure causes",
    "Attempts that came to nothing",
    found.length
      ? ranking(
          "Failure causes",
          found.map(({ cause, attempts }) => [
            outcomeWord(cause),
            attempts,
            `category-${outcomeCategory(cause)}`,
          ]),
          number,
        )
      : none("No attempt went wrong."),
  );

const waits = ({ waits: found }) =>
  card(
    "Waiting",
    "Time in the queue, by reason",
    found.length
      ? ranking(
          "Waiting",
          found.map(({ reason, wait_ms }) => [reason, wait_ms, `category-${waitCategory(reason)}`]),
          duration,
        )
      : none("No node had to wait."),
  );

function cost(stats) {
  const priced = stats.workers.filter((each) => each.cost != null).sort((a, b) => b.cost - a.cost);
  const series = priced.slice(0, COLOURS).map(({ worker }, index) => [worker, `series-${index}`]);
  if (priced.length > COLOURS)
    series.push([counted(priced.length - COLOURS, "other"), "category-idle"]);
  const days = new Map(steps(stats, "day").map((at) => [at, series.map(() => 0)]));
  for (const { day, worker, cost: spent } of stats.usage) {
    const place = Math.min(
      COLOURS,
      priced.findIndex((each) => each.worker === worker),
    );
    if (spent != null && days.has(Date.parse(day))) days.get(Date.parse(day))[place] += spent;
  }
  return card(
    "Cost",
    `As each worker reported it, ${division(stats, "day")}`,
    priced.length
      ? columns(
          series,
          [...days].map(([at, values]) => [label(at, "day"), ...values]),
          money,
        )
      : none("No worker reported a cost."),
    asTable(
      "Cost",
      ["Day", "Worker", "Attempts", "Tokens", "Cost"],
      stats.usage.map((each) => [
        each.day,
        each.worker,
        number(each.attempts),
        number(tokens(each)),
        money(each.cost),
      ]),
    ),
  );
}

const percentiles = (all) =>
  card(
    "Queue and run times",
    "Percentiles over the nodes that ended",
    [
      ["Queue time", all.queue_ms, "category-machine"],
      ["Run time", all.run_ms, "category-live"],
    ].map(([name, times, category]) => [
      h("h3", name),
      ranking(
        name,
        RANKS.map((rank) => [rank, times[rank], category]),
        duration,
      ),
    ]),
  );

const workers = (stats) =>
  card(
    "Workers",
    "The same figures for each kind of worker",
    table(
      "Workers",
      [
        "Worker",
        "Nodes done",
        "Failed",
        "Success",
        "Attempts",
        "Queue p50",
        "Run p50",
        "Run p90",
        "Tokens",
        "Cost",
      ],
      stats.workers.map((each) => [
        each.worker,
        number(each.nodes_done),
        number(each.nodes_failed),
        percent(each.node_success_rate),
        number(each.attempts),
        duration(each.queue_ms.p50),
        duration(each.run_ms.p50),
        duration(each.run_ms.p90),
        number(tokens(each)),
        money(each.cost),
      ]),
    ),
  );
