// The server's sentences name nodes by id and times in UTC. A person wants titles and local times.

import { h } from "../core/dom.js";
import { moment } from "../core/format.js";
import { link, linkWith } from "../core/route.js";
import { otherNode } from "./titles.js";

const MAX_TITLE = 60;
/** An id, perhaps followed by the start of its title in quotes, or an instant. */
const ID_OR_INSTANT =
  /(?<![\w/.-])([0-9a-f]{8}(?![\w/-])(?: "[^"]*")?|\d{4}-\d\d-\d\dT[\d:.]+(?:Z|\+00:00)(?!\w))/;
/** A command needs its ids. */
const CODE = /`([^`]+)`/;

export const shortTitle = ({ title }) =>
  [...title].length > MAX_TITLE ? `${[...title].slice(0, MAX_TITLE).join("")}…` : title;

function rewrite(text, nodes, show) {
  const piece = (part, index) => {
    if (index % 2 === 0) return part;
    if (part[4] === "-") return Date.parse(part) ? show.time(part) : part;
    const [id, quoted] = [part.slice(0, 8), part.slice(9)];
    const node = nodes?.get(id) ?? otherNode(id);
    return node ? show.node(quoted || `"${shortTitle(node)}"`, id, node.mission) : part;
  };
  return text
    .split(CODE)
    .flatMap((part, index) => (index % 2 ? show.code(part) : part.split(ID_OR_INSTANT).map(piece)));
}

const AS_TEXT = { node: (name) => name, time: moment, code: (code) => code };

const AS_ELEMENTS = {
  node(name, id, otherMission) {
    const href = otherMission
      ? link(`/missions/${otherMission}`, { node: id === otherMission ? null : id })
      : linkWith({ node: id, tab: null });
    return h("a", { href, title: id }, name);
  },
  time: (instant) => h("time", { title: instant }, moment(instant)),
  code: (code) => h("code", code),
};

/** A sentence as a string. `nodes` are a snapshot's. */
export const readable = (text, nodes) => text && rewrite(text, nodes, AS_TEXT).join("");

/** A sentence as elements, in which each node is a link. */
export const linked = (text, nodes) => rewrite(text, nodes, AS_ELEMENTS);
