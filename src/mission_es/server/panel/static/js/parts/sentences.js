// The server's sentences name nodes by id and times in UTC. A person wants titles and local times.

import { h } from "../core/dom.js";
import { moment } from "../core/format.js";
import { linkWith } from "../core/route.js";

const MAX_TITLE = 60;
/** An id, perhaps followed by the start of its title in quotes, or an instant. */
const ID_OR_INSTANT =
  /(?<![\w/.-])([0-9a-f]{8}(?![\w/-])(?: "[^"]*")?|\d{4}-\d\d-\d\dT[\d:.]+(?:Z|\+00:00)(?!\w))/;
/** Commands and what workers said stay as they are. */
const QUOTED = /(`[^`]*`)/;

export const shortTitle = ({ title }) =>
  [...title].length > MAX_TITLE ? `${[...title].slice(0, MAX_TITLE).join("")}…` : title;

function rewrite(text, nodes, showNode, showTime) {
  const piece = (part, index) => {
    if (index % 2 === 0) return part;
    const node = nodes?.get(part.slice(0, 8));
    if (node) return showNode(node, part.slice(8));
    return part[10] === "T" && Date.parse(part) ? showTime(part) : part;
  };
  return text
    .split(QUOTED)
    .flatMap((part, index) => (index % 2 ? part : part.split(ID_OR_INSTANT).map(piece)));
}

const named = (node, quoted) => quoted.trim() || `"${shortTitle(node)}"`;

/** A sentence as a string. `nodes` maps the ids that are known to their nodes. */
export const readable = (text, nodes) => text && rewrite(text, nodes, named, moment).join("");

/** A sentence as elements, in which each node is a link. */
export const linked = (text, nodes) =>
  rewrite(
    text,
    nodes,
    (node, quoted) =>
      h("a", { href: linkWith({ node: node.id, tab: null }), title: node.id }, named(node, quoted)),
    (instant) => h("time", { title: instant }, moment(instant)),
  );
