// The titles of nodes outside the mission on the screen. Each is fetched when it is first wanted.

import { Refusal, get, session } from "../core/api.js";

const MAX_AT_ONCE = 100;

/** By id: `{title, mission}`, or null while it loads and if there is none. */
const known = new Map();
const wanted = [];
let viewer = null;

/** Null until the server has answered. The pages that use it draw themselves again each second. */
export function otherNode(id) {
  if (viewer !== session.me) known.clear();
  viewer = session.me;
  if (viewer && !known.has(id)) {
    known.set(id, null);
    if (wanted.push(id) === 1) queueMicrotask(loadWanted);
  }
  return known.get(id);
}

function loadWanted() {
  while (wanted.length) load(wanted.splice(0, MAX_AT_ONCE));
}

async function load(ids) {
  try {
    const found = await get("/panel/titles", { ids: ids.join() });
    for (const [id, node] of Object.entries(found)) known.set(id, node);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.transient) for (const id of ids) known.delete(id);
  }
}
