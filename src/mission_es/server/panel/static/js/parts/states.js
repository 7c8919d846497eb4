// Each state has a word, a shape and a colour, so that none is told by colour alone.

import { h } from "../core/dom.js";
import { icon } from "./icons.js";

const STATES = {
  queued: ["Queued", "ready", "idle"],
  ready: ["Queued", "ready", "idle"],
  interrupted: ["Queued again", "retry", "warn"],
  running: ["Running", "running", "busy"],
  blocked: ["In progress", "blocked", "busy"],
  asking: ["Needs an answer", "asking", "ask"],
  paused: ["Paused", "paused", "warn"],
  troubled: ["Troubled", "trouble", "warn"],
  done: ["Done", "done", "good"],
  failed: ["Failed", "failed", "bad"],
  cancelled: ["Cancelled", "cancelled", "idle"],
};

export const hasEnded = (state) => ["done", "failed", "cancelled"].includes(state);

export const word = (state) => STATES[state][0];

export const tone = (state) => `tone-${STATES[state][2]}`;

export const mark = (state) =>
  h(
    "span.mark",
    { class: tone(state), role: "img", "aria-label": word(state), title: word(state) },
    icon(STATES[state][1]),
  );

export const badge = (state) =>
  h("span.badge", { class: tone(state) }, icon(STATES[state][1]), word(state));

/** The server's word for a whole mission, except that trouble outranks "queued" and "running". */
export const headline = ({ state, troubled }) =>
  troubled && ["queued", "running"].includes(state) ? "troubled" : state;
