// The Prompt, Notes and Result tabs.

import { get, missionPath } from "../core/api.js";
import { h } from "../core/dom.js";
import { hasEnded } from "../parts/states.js";
import { markdown, withSource } from "../text/markdown.js";
import { read } from "./query.js";

export const section = (title, body) => body && h("section", h("h3", title), body);

export const notStarted = ({ attempts }) => !attempts && "No worker has started on this node.";

const prose = (text) => text && h("p.prose", text);

const list = (items) =>
  items.length > 0 &&
  h(
    "ul.listed",
    items.map((item) => h("li.prose", item)),
  );

export const prompt = {
  byAttempt: true,
  absent: notStarted,
  load: (context) => read("prompt", context, { attempt: context.attempt }),
  view: (found) => h("pre.block.whole", found.prompt),
};

export const notes = {
  load: (context) => read("task", context),
  view: (task) => [
    section("Notes", list(task.notes) || h("p.quiet", "Its workers have written no notes.")),
    section("Description", markdown(task.description)),
    section("Context", markdown(task.context)),
    section("Corrections", list(task.corrections)),
    section(
      "Answers",
      list(task.answers.map(({ question, answer }) => `${question}\n→ ${answer}`)),
    ),
    section("Unit", prose([task.unit ?? []].flat().join("\n"))),
  ],
};

export const result = {
  absent: ({ node }) => !hasEnded(node.state) && "It has no result until it ends.",
  // An owner who looks at the present reads through /result, which marks the result as read.
  load: (context) =>
    context.maySteer
      ? get(missionPath(context.node.id, "/result"), {}, context.signal)
      : read("task", context),
  view: (task) =>
    section(task.status === "done" ? "Result" : "Why it failed", withSource(task.result)),
};
