// Querying the selected node, as of the position that the page shows.

import { get, panelPath } from "../core/api.js";

export const read = (what, { source, node, at, signal }, parameters = {}) =>
  get(panelPath(source, what), { node: node.id, at, ...parameters }, signal);
