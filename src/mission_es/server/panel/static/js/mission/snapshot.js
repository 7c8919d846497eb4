// A mission's tree as the server last described it. The page never folds events itself.

import { get, panelPath } from "../core/api.js";
import { retryTransient, sleep, untilVisible } from "../core/polling.js";

const LONG_POLL_S = 20;
const FRAME_MS = 80;
const ENDED_FRAME_MS = 500;

export class Snapshot {
  nodes = new Map();

  merge({ nodes, ...rest }) {
    for (const node of nodes) this.nodes.set(node.id, node);
    this.receivedAt = performance.now();
    return Object.assign(this, rest);
  }

  get root() {
    return this.nodes.get(this.mission.id);
  }

  /** Milliseconds since the mission began, by the server's clock. */
  elapsed(isLive) {
    const { created_at, ended_at } = this.mission;
    const now = this.now + (isLive ? performance.now() - this.receivedAt : 0);
    return Math.max(0, (ended_at ? Date.parse(ended_at) : now) - Date.parse(created_at));
  }
}

/** Long-poll the tree, calling `changed` with each update. Returns the refusal that ends it. */
export function follow(source, once, signal, changed) {
  let snapshot = null;
  return retryTransient(signal, async () => {
    // A retry fetches the whole tree again, since another engine may be answering by then.
    let after = null;
    do {
      const began = performance.now();
      const parameters = { after, wait: LONG_POLL_S, quick: !snapshot && !once };
      const changes = await get(panelPath(source, "tree"), parameters, signal);
      snapshot = (after ? snapshot : new Snapshot()).merge(changes);
      after = changes.seen || null;
      changed(snapshot);
      // An event of any mission ends a long poll, so an ended mission polls more slowly.
      const idle = after && !snapshot.mission.unfinished && !changes.nodes.length;
      await sleep(began + (idle ? ENDED_FRAME_MS : FRAME_MS) - performance.now());
      await untilVisible();
    } while (!once);
  });
}
