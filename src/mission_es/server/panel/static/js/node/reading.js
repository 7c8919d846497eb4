// Asking about the open node, at the moment that the page shows.

import { get, panelPath } from "../core/api.js";

export const read = (what, { source, node, at, signal }, parameters = {}) =>
  get(panelPath(source, what), { node: node.id, at, ...parameters }, signal);
