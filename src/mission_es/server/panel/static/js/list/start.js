// Starting a mission. A browser chooses among what the server has set up, and types no command.

import { send, session } from "../core/api.js";
import { h } from "../core/dom.js";
import { navigateTo, link } from "../core/route.js";
import { budgetFields } from "../mission/actions.js";
import { dialog } from "../parts/dialog.js";
import { field } from "../parts/widgets.js";

const TITLE = 200;

const choice = (label, name, options, none) =>
  options.length > 0 &&
  field(
    label,
    h(
      "select",
      { name },
      none && h("option", { value: "" }, none),
      options.map((each) => h("option", each)),
    ),
  );

function workers({ agents, commands, default_agent }) {
  const option = (kind) => (name) => h("option", { value: `${kind}:${name}` }, `${name} (${kind})`);
  return field(
    "Worker",
    h(
      "select",
      { name: "worker" },
      h(
        "option",
        { value: "" },
        default_agent ? `${default_agent} (default)` : "The server's default agent",
      ),
      agents.filter((name) => name !== default_agent).map(option("agent")),
      commands.map(option("command")),
    ),
  );
}

export function start() {
  const { choices } = session.me;
  // One key for the dialog, so a second submit after a lost response starts no second mission.
  const headers = { "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") };
  const goal = { name: "goal", rows: 6, required: true, autofocus: true };
  dialog({
    id: "start",
    title: "New mission",
    body: [
      field("Goal", h("textarea", goal), "The first line is its title."),
      h(
        "div.fields",
        workers(choices),
        choice("Directory", "directory", choices.directories),
        choice("Check", "check", choices.checks, "Default"),
      ),
      h(
        "details",
        h("summary", "Context, permissions and limits"),
        field(
          "Context",
          h("textarea", { name: "context", rows: 3 }),
          "Facts that workers should know.",
        ),
        h(
          "div.fields",
          choice("Permissions", "permissions", choices.permissions, "Default"),
          field("Unit", h("input", { name: "unit", placeholder: "src/api" })),
          field("Round limit", h("input", { name: "round_limit", placeholder: "1h" })),
        ),
        budgetFields(),
      ),
    ],
    confirm: "Start mission",
    async submit({ goal: description, worker, ...rest }) {
      const title = [...description.trim().split("\n")[0]].slice(0, TITLE).join("");
      const [, kind, name] = worker?.match(/^(\w+):(.*)/s) ?? [];
      const request = { title, description, ...(kind && { [kind]: name }), ...rest };
      navigateTo(link(`/missions/${(await send("/missions", request, { headers })).id}`));
    },
  });
}
