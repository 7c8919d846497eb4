// The owner's commands, with their dialogs. Only the server validates them.

import { get, getFile, missionPath, send } from "../core/api.js";
import { h } from "../core/dom.js";
import { counted } from "../core/format.js";
import { navigateTo, link } from "../core/route.js";
import { dialog } from "../parts/dialog.js";
import { toast } from "../parts/toast.js";
import { field } from "../parts/widgets.js";

async function post(id, action, body, confirmation) {
  await send(missionPath(id, `/${action}`), body);
  toast(confirmation);
}

const subjectLine = (subject, ...words) => h("p", h("strong", subject.title), h("br"), words);

const textField = (label, text = "") =>
  field(label, h("textarea", { name: "text", rows: 5, required: true, autofocus: true }, text));

export const pause = ({ id }) => post(id, "pause", null, "Paused, at no charge.");

export const retry = ({ id }) => post(id, "retry", null, "Queued again.");

export const answer = ({ node, number }, text) =>
  post(node, "answer", { text, question: number }, "Answer sent.");

export const budgetFields = () =>
  h(
    "div.fields",
    field("Most cost (USD)", h("input", { name: "max_cost", type: "number", min: 0, step: "any" })),
    field("Most tokens", h("input", { name: "max_tokens", type: "number", min: 1 })),
    field("Deadline", h("input", { name: "deadline", placeholder: "8h" })),
  );

export function resume(mission) {
  const submit = (budget) => post(mission.id, "resume", budget, "Resumed.");
  if (!mission.budget) return submit(null);
  const words = "A limit that you leave empty stays as it is.";
  dialog({
    id: `resume ${mission.id}`,
    title: "Resume",
    confirm: "Resume",
    submit,
    body: [subjectLine(mission, words), budgetFields()],
  });
}

export const correct = (node, text) =>
  dialog({
    id: `correct ${node.id}`,
    title: "Correct",
    body: [
      subjectLine(node, "It reaches this node and all below it. Work under way goes on."),
      textField("What should be done differently?", text),
    ],
    confirm: "Send correction",
    submit: ({ text }) => post(node.id, "adjust", { text }, "Correction sent."),
  });

export const replan = (node) =>
  dialog({
    id: `replan ${node.id}`,
    title: "Replan",
    body: [
      subjectLine(
        node,
        "Unfinished work below it is cancelled, and it plans again. What is done stays.",
      ),
      textField("What should the new plan do?"),
    ],
    confirm: "Cancel below and replan",
    danger: true,
    submit: ({ text }) => post(node.id, "adjust", { text, replan: true }, "Planning again."),
  });

export const cancelBelow = (node) =>
  dialog({
    id: `cancel below ${node.id}`,
    title: "Cancel the work below this node?",
    body: subjectLine(node, "Its unfinished descendants fail, and it goes on with what is done."),
    confirm: "Cancel below",
    danger: true,
    submit: () => post(node.id, "cancel", { below: true }, "Cancelled below."),
  });

export const cancel = (mission) =>
  dialog({
    id: `cancel ${mission.id}`,
    title: "Cancel this mission?",
    body: subjectLine(
      mission,
      `Its workers stop, and ${counted(mission.unfinished, "unfinished node")} will fail.`,
    ),
    confirm: "Cancel mission",
    danger: true,
    submit: () => post(mission.id, "cancel", null, "Cancelled."),
  });

async function readAndFinish(mission) {
  const { result } = await get(missionPath(mission.id, "/result"));
  dialog({
    id: `finish ${mission.id}`,
    title: "Finish this mission?",
    body: [
      subjectLine(
        mission,
        "It moves to the archive, and can't be retried. This is its whole result.",
      ),
      h("pre.block", { tabindex: 0 }, result),
    ],
    confirm: "Finish and archive",
    submit: () => post(mission.id, "finish", null, "Archived."),
  });
}

export const finish = (mission) => readAndFinish(mission);

export const remove = (mission) =>
  dialog({
    id: `delete ${mission.id}`,
    title: "Delete this mission?",
    body: subjectLine(mission, "It is hidden for good. The log keeps its history."),
    confirm: "Delete mission",
    danger: true,
    async submit() {
      await send(missionPath(mission.id), null, { method: "DELETE" });
      toast("Deleted.");
      navigateTo(link("/"));
    },
  });

export const exportFile = (mission) =>
  dialog({
    id: `export ${mission.id}`,
    title: "Export",
    body: [
      subjectLine(mission, "One file with its events, which any panel can open as an incident."),
      h(
        "label.check",
        h("input", { type: "checkbox", name: "redact", value: "true" }),
        "Redact titles, prompts, results and other text",
      ),
    ],
    confirm: "Download",
    async submit(parameters) {
      const href = URL.createObjectURL(
        await getFile(missionPath(mission.id, "/export"), parameters),
      );
      h("a", { href, download: `mission-${mission.id}.jsonl` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    },
  });
