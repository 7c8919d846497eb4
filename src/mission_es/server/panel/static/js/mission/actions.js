// The owner's commands, with their dialogs. One with a dialog resolves to whether it was sent.

import { get, getFile, missionPath, send } from "../core/api.js";
import { h } from "../core/dom.js";
import { counted } from "../core/format.js";
import { navigateTo, link } from "../core/route.js";
import { dialog } from "../parts/dialog.js";
import { shortTitle } from "../parts/sentences.js";
import { toast } from "../parts/toast.js";
import { field } from "../parts/widgets.js";
import { markdown } from "../text/markdown.js";
import { createMission } from "./creation.js";
import { raiseFields } from "./limits.js";

async function post(id, action, body, confirmation) {
  await send(missionPath(id, `/${action}`), body);
  toast(confirmation);
}

const subjectLine = (subject, ...words) => h("p", h("strong", subject.title), h("br"), words);

const textField = (label, text = "") =>
  field(label, h("textarea", { name: "text", rows: 5, required: true, autofocus: true }, text));

const checkbox = (name, label) =>
  h("label.check", h("input", { type: "checkbox", name, value: "true" }), label);

export const pause = ({ id }) => post(id, "pause", null, "Paused, at no charge.");

export function resume(snapshot) {
  const { mission, steering } = snapshot;
  const submit = (budget) => post(mission.id, "resume", budget, "Resumed.");
  if (!steering.reached.length) return submit(null);
  return dialog({
    id: `resume ${mission.id}`,
    title: "Raise the limit and resume",
    body: [subjectLine(mission, "The new limit includes what it has used."), raiseFields(snapshot)],
    confirm: "Resume",
    submit,
  });
}

export async function retry({ id }) {
  const { titles } = await send(`/panel${missionPath(id, "/retry")}`);
  const others = titles.length > 1 ? ` and ${counted(titles.length - 1, "other node")}` : "";
  toast(`Retrying "${shortTitle({ title: titles[0] })}"${others}.`);
}

export const answer = ({ node, number }, text) =>
  send(missionPath(node, "/answer"), { text, question: number });

/** Who gets a correction, and when. */
function reach(node, snapshot) {
  const below = new Set([node.id]);
  for (const id of below) snapshot?.nodes.get(id).children.forEach((child) => below.add(child));
  const missing = [...below].filter((id) => snapshot?.nodes.get(id).misses_corrections);
  const later = "Every later attempt of this node, and of all below it, gets the correction.";
  if (!missing.length) return `${later} A running agent is told at once.`;
  const who = below.size === 1 ? "Its worker" : counted(missing.length, "worker");
  return (
    `${later} ${who} can't be told while running, and may finish without it. ` +
    "To start again with it, pause and resume the mission."
  );
}

/**
 * Send a command that may cancel a plan. Plans come and go while a dialog is open, so `body.plan`
 * names the one that the page showed. `changed` replaces the server's advice for a terminal.
 */
async function postForPlan(id, action, body, confirmation, changed) {
  try {
    await post(id, action, body, confirmation);
  } catch (error) {
    if (error.code === "plan-changed") error.message = changed;
    throw error;
  }
}

const PLAN_CAME =
  "A plan now waits for you, so nothing was sent. Read it first; Send back has your text.";
const PLAN_WENT = "That plan no longer waits for you, so nothing was sent.";
const SPLIT_AGAIN = "It has a new plan by now, so nothing was cancelled. Close this to see it.";

// Correct, Replan and Send back share one draft, since a user may well switch between them.

export const correct = (node, text, snapshot) =>
  dialog({
    id: `correct ${node.id}`,
    title: "Correct",
    body: [
      subjectLine(node, reach(node, snapshot)),
      textField("What should be done differently?", text),
    ],
    confirm: "Send correction",
    submit: ({ text }) =>
      postForPlan(node.id, "adjust", { text, plan: "none" }, "Correction sent.", PLAN_CAME),
  });

export const replan = (node) =>
  dialog({
    id: `replan ${node.id}`,
    draft: `correct ${node.id}`,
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
    submit({ text }) {
      const body = { text, replan: true, plan: node.children.at(-1) };
      return postForPlan(node.id, "adjust", body, "Planning again.", SPLIT_AGAIN);
    },
  });

export async function approve({ mission }) {
  await post(mission.id, "approve", { plan: mission.plan }, "Plan approved.");
  return true;
}

export function sendBack({ mission }, text) {
  return dialog({
    id: `send back ${mission.plan}`,
    draft: `correct ${mission.id}`,
    title: "Send the plan back",
    body: [
      subjectLine(mission, "It plans again, and the new plan waits for you too."),
      textField("What should the new plan do?", text),
    ],
    confirm: "Send back",
    submit: ({ text }) =>
      postForPlan(mission.id, "adjust", { text, plan: mission.plan }, "Planning again.", PLAN_WENT),
  });
}

export const followUp = (mission, text) =>
  dialog({
    id: `follow up ${mission.id}`,
    title: "Follow up",
    body: [
      subjectLine(
        mission,
        "A new mission goes on from this one's work, with the same worker and a fresh budget.",
        mission.branch && " It starts without any work that is not merged, but is told of it.",
      ),
      textField("What should be done next?", text),
    ],
    confirm: "Start follow-up",
    submit: ({ text }) => createMission(text, { start_from: mission.id }),
  });

/** Offer the follow-up itself, in place of the last line, which has the command that starts it. */
function withFollowUp(refusal, mission) {
  if (!refusal.followUp) return refusal;
  return Object.assign(refusal, {
    message: refusal.message.replace(/.*$/, "A follow-up can mend it."),
    remedy: { label: "Mend it in a follow-up", run: () => followUp(mission, refusal.followUp) },
  });
}

export const land = (mission) =>
  dialog({
    id: `land ${mission.id}`,
    title: "Land this mission?",
    body: [
      subjectLine(
        mission,
        "Its work is merged into the branch that is checked out in ",
        h("code", mission.directory),
        ". If it has a check, that runs on the merge first. A conflict or a failed check " +
          "changes nothing.",
        mission.follows && " The work of the missions that it follows is merged with it.",
      ),
      checkbox("squash", "Squash it into one commit"),
    ],
    confirm: "Check and merge",
    async submit(options) {
      const landing = send(missionPath(mission.id, "/land"), options);
      const { already, branch, commit } = await landing.catch((refusal) => {
        throw withFollowUp(refusal, mission);
      });
      toast(
        already ? `${branch} has it already.` : `Landed on ${branch} as ${commit.slice(0, 8)}.`,
      );
    },
  });

export const cancelBelow = (node) =>
  dialog({
    id: `cancel below ${node.id}`,
    title: "Cancel the work below this node?",
    body: subjectLine(node, "Its unfinished descendants fail, and it goes on with what is done."),
    confirm: "Cancel below",
    danger: true,
    submit() {
      const body = { below: true, plan: node.children.at(-1) };
      return postForPlan(node.id, "cancel", body, "Cancelled below.", SPLIT_AGAIN);
    },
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

export async function finish(mission) {
  const { result } = await get(missionPath(mission.id, "/result"));
  return dialog({
    id: `finish ${mission.id}`,
    title: "Finish this mission?",
    body: [
      subjectLine(
        mission,
        "It moves to the archive, and can't be retried. This is its whole result.",
      ),
      markdown(result),
    ],
    confirm: "Finish and archive",
    submit: () => post(mission.id, "finish", null, "Archived."),
  });
}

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
      checkbox("redact", "Redact titles, prompts, results and other text"),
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
