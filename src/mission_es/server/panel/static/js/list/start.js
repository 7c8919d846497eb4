// Starting a mission. A browser chooses among what the server has set up, and types no command.

import { get, send, session } from "../core/api.js";
import { h } from "../core/dom.js";
import { navigateTo, link } from "../core/route.js";
import { createMission } from "../mission/creation.js";
import { budgetFields, defaultLimits } from "../mission/limits.js";
import { actionButton } from "../parts/action.js";
import { dialog } from "../parts/dialog.js";
import { field } from "../parts/widgets.js";

const choice = (label, name, options, none) =>
  options.length > 0 &&
  field(
    label,
    h(
      "select",
      { name },
      none && h("option", { value: "" }, none),
      options.map((each) => h("option", { value: each }, each)),
    ),
  );

/** Each worker that can run, as its label and the fields that ask for it. */
function workers({ agents }) {
  const { choices } = session.me;
  // An agent that is merely installed can't be named. The engine picks it by itself.
  const agent = (name) => [`${name} (agent)`, choices.agents.includes(name) ? { agent: name } : {}];
  const command = (name) => [`${name} (command)`, { command: name }];
  return new Map([...agents.map(agent), ...choices.commands.map(command)]);
}

export async function start() {
  const { choices } = session.me;
  const options = await get("/panel/start");
  const available = workers(options);
  if (!available.size || !choices.directories.length) return void cannotStart(options);
  if (options.directory_problem) return void needsProject(options.directory_problem);
  const goal = { name: "goal", rows: 4, required: true, autofocus: true };
  dialog({
    id: "start",
    title: "New mission",
    body: [
      !options.agents.length && h("p.banner.tone-warn", "No agent is available, only commands."),
      field("Goal", h("textarea", goal), "The first line is its title."),
      h(
        "div.fields",
        choice("Worker", "worker", [...available.keys()]),
        choice("Check", "check", choices.checks, "Default"),
      ),
      choice("Directory", "directory", choices.directories),
      options.missing.map((reason) => h("small", reason)),
      h(
        "label.check",
        h("input", { type: "checkbox", name: "approve_plan", value: "true" }),
        "Wait for my approval of its plan",
      ),
      h("small", defaultLimits(options.round_limit_ms)),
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
          field("Unit", h("input", { name: "unit", placeholder: "such as src/api" })),
          field("Round limit", h("input", { name: "round_limit", placeholder: "such as 2h" })),
        ),
        budgetFields(),
      ),
    ],
    confirm: "Start mission",
    submit: ({ goal, worker, ...rest }) =>
      createMission(goal, { ...available.get(worker), ...rest }),
  });
}

function cannotStart({ missing, install }) {
  if (session.me.role !== "operator") {
    const advice = "Ask this server's operator to set up a directory, and an agent or a command.";
    return dialog({ id: "no worker", title: "Nothing can be started yet", body: h("p", advice) });
  }
  return dialog({
    id: "no worker",
    title: "No coding agent is installed",
    body: [
      missing.length
        ? missing.map((reason) => h("p", reason))
        : [
            h("p", "Install one of these where the server runs, and log in to it."),
            install.map((command) => h("code.command", command)),
          ],
      h("p", "The example needs none. It surveys Python's standard library, and changes nothing."),
    ],
    confirm: "Run the example",
    submit: startExample,
  });
}

const needsProject = (problem) =>
  dialog({
    id: "no project",
    title: "There is no project to work in",
    body: [
      h("p", problem),
      h("p", "Start the server in a project, or list your projects in its setting “directories”."),
    ],
    confirm: "Run the example",
    submit: startExample,
  });

const startExample = async () => navigateTo(link(`/missions/${(await send("/panel/example")).id}`));

export const startButton = () =>
  session.me.may_write && actionButton("start", "New mission", "plus", start, { class: "primary" });

export const exampleButton = () =>
  session.me.role === "operator" &&
  actionButton("example", "Run the example", "play", startExample);
