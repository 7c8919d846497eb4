// The limits in force: showing a mission's, and the fields that set its budget.

import { session } from "../core/api.js";
import { h } from "../core/dom.js";
import { duration, money, number } from "../core/format.js";
import { dialog } from "../parts/dialog.js";
import { field } from "../parts/widgets.js";

/** The parts of a budget. `setting` is the name in a request, and its ceiling's in `choices`. */
const BUDGET = {
  max_cost: {
    label: "Cost limit",
    unit: " (USD)",
    setting: "max_cost",
    format: money,
    input: { type: "number", min: 0, step: "any" },
  },
  max_tokens: {
    label: "Token limit",
    setting: "max_tokens",
    format: number,
    input: { type: "number", min: 1 },
  },
  deadline_ms: { label: "Deadline", setting: "deadline", scale: 1_000, format: duration },
};

/** The most that this server lets the panel ask for, or null. */
function ceiling(name) {
  const { setting, scale = 1 } = BUDGET[name];
  return session.me.choices[setting] * scale || null;
}

function budgetField(name, hint, attributes) {
  const { label, unit = "", setting, input = { placeholder: "such as 8h" } } = BUDGET[name];
  const max = input.type === "number" ? ceiling(name) : null;
  return field(label + unit, h("input", { name: setting, max, ...input, ...attributes }), hint);
}

const atMost = (name) => ceiling(name) && `${BUDGET[name].format(ceiling(name))} at most.`;

export const budgetFields = () =>
  h(
    "div.fields",
    Object.keys(BUDGET).map((name) => budgetField(name, atMost(name))),
  );

/** A field for each limit that the mission has reached. */
export const raiseFields = ({ mission, steering }) =>
  h(
    "div.fields",
    steering.reached.map((name, index) =>
      budgetField(name, [`${usage(name, mission, steering)} used. `, atMost(name)], {
        required: true,
        autofocus: index === 0,
      }),
    ),
  );

/** Whether each limit that the mission has reached can be raised from the panel. */
export const mayRaise = ({ reached, used }) =>
  reached.every((name) => used[name] < (ceiling(name) ?? Infinity));

function usage(name, { budget }, { used }) {
  const { format } = BUDGET[name];
  return format(used[name]) + (budget[name] ? ` of ${format(budget[name])}` : "");
}

/** What a new mission gets unless it asks for less. */
export function defaultLimits(roundLimitMs) {
  const { permissions } = session.me.choices;
  const [cost, tokens, deadline] = Object.keys(BUDGET).map(ceiling);
  const spending = [cost && money(cost), tokens && `${number(tokens)} tokens`].filter(Boolean);
  return (
    `By default an agent has ${permissions.at(-1)} permissions and ` +
    `${spending.length ? `may use ${spending.join(" or ")}` : "no spending limit"}. ` +
    `A round may take ${duration(roundLimitMs)}, and ` +
    `${deadline ? `the mission ${duration(deadline)}` : "there is no deadline"}.`
  );
}

/** The mission's budget in a few words. */
export function budgetSummary({ budget }) {
  const { max_cost, max_tokens, deadline_ms } = budget ?? {};
  const parts = [
    max_cost && money(max_cost),
    max_tokens && `${number(max_tokens)} tokens`,
    deadline_ms && duration(deadline_ms),
  ];
  return parts.filter(Boolean).join(", ") || "no budget";
}

export function showLimits({ mission, steering }) {
  const { limits, checks } = steering;
  const shared = mission.batch.length > 0 && `Shared by ${number(mission.batch.length)} missions`;
  const rows = [
    ...Object.entries(BUDGET).map(([name, { label }]) => [
      label,
      mission.budget?.[name] ? usage(name, mission, steering) : "None",
    ]),
    ["Cost and tokens", shared],
    ["Permissions", steering.permissions],
    ["Sandbox", mission.sandbox ? "On" : "Off"],
    ["Checks", checks.length ? checks.map((check) => h("p", h("code", check))) : "None"],
    ["One round", duration(limits.round_limit_ms)],
    ["Without output", duration(limits.stale_after_ms)],
    ["Wait for an answer", duration(limits.answer_within_ms)],
    ["Failed attempts of a node", number(limits.max_failures)],
    ["Nodes", `${number(mission.node_count)} of ${number(limits.max_nodes)}`],
    ["Depth", number(limits.max_depth)],
    ["Children in one split", number(limits.max_children)],
  ];
  dialog({
    id: `limits ${mission.id}`,
    title: "Limits in force",
    body: h(
      "dl.pairs",
      rows.map(([name, value]) => value && [h("dt", name), h("dd", value)]),
    ),
  });
}
