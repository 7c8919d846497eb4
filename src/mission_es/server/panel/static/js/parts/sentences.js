// The server's sentences name nodes by id and times in UTC. A person wants titles and local times.

import { h } from "../core/dom.js";
import { moment } from "../core/format.js";
import { linkWith } from "../core/route.js";

const MAX_TITLE = 60;
/** An id, perhaps followed by the start of its title in quotes, or an instant. */
const ID_OR_INSTANT =
  /(?<![\w/.-])([0-9a-f]{8}(?![\w/-])(?: "[^"]*")?|\d{4}-\d\d-\d\dT[\d:.]+(?:Z|\+00:00)(?!\w))/;
/** A command needs its ids. */
const CODE = /`([^`]+)`/;

export const shortTitle = ({ title }) =>
  [...title].length > MAX_TITLE ? `${[...title].slice(0, MAX_TITLE).join("")}…` : title;

function rewrite(text, { nodes, others }, show) {
  const piece = (part, index) => {
    if (index % 2 === 0) return part;
    const [id, quoted] = [part.slice(0, 8), part.slice(9)];
    const node = nodes?.get(id);
    const title = node?.title ?? others?.[id];
    if (title) return show.node(quoted || `"${shortTitle({ title })}"`, node);
    return part[10] === "T" && Date.parse(part) ? show.time(part) : part;
  };
  return text
    .split(CODE)
    .flatMap((part, index) => (index % 2 ? show.code(part) : part.split(ID_OR_INSTANT).map(piece)));
}

const AS_TEXT = { node: (name) => name, time: moment, code: (code) => code };

const AS_ELEMENTS = {
  node: (name, node) =>
    node ? h("a", { href: linkWith({ node: node.id, tab: null }), title: node.id }, name) : name,
  time: (instant) => h("time", { title: instant }, moment(instant)),
  code: (code) => h("code", code),
};

/** A sentence as a string. `nodes` and `others` are a snapshot's. */
export const readable = (text, nodes, others) =>
  text && rewrite(text, { nodes, others }, AS_TEXT).join("");

/** A sentence as elements, in which each of the mission's nodes is a link. */
export const linked = (text, nodes, others) => rewrite(text, { nodes, others }, AS_ELEMENTS);
