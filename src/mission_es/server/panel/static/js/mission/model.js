// The nodes as the server last described them. The server folds; this only keeps its rows.

import { get, panelPath } from "../core/api.js";
import { persist, sleep, visible } from "../core/pacing.js";

const PATIENCE_S = 20;
const FRAME_MS = 80;
const ENDED_FRAME_MS = 500;

export class Scene {
  nodes = new Map();

  take({ nodes, ...rest }) {
    for (const node of nodes) this.nodes.set(node.id, node);
    this.receivedAt = performance.now();
    return Object.assign(this, rest);
  }

  get root() {
    return this.nodes.get(this.mission.id);
  }

  /** Milliseconds since the mission began, by the server's clock. */
  elapsed(ticking) {
    const { created_at, ended_at } = this.mission;
    const now = this.now + (ticking ? performance.now() - this.receivedAt : 0);
    return Math.max(0, (ended_at ? Date.parse(ended_at) : now) - Date.parse(created_at));
  }
}

/** Call `changed` with the scene, and again for each change. Gives the refusal that ends it. */
export function follow(source, once, signal, changed) {
  let scene = null;
  return persist(signal, async () => {
    // After an outage nothing is assumed of the engine that answers.
    let after = null;
    do {
      const began = performance.now();
      const parameters = { after, wait: PATIENCE_S, quick: !scene && !once };
      const news = await get(panelPath(source, "tree"), parameters, signal);
      scene = (after ? scene : new Scene()).take(news);
      after = news.seen || null;
      changed(scene);
      // Any mission's event ends the wait, and few of them concern one that has ended.
      const idle = after && !scene.mission.unfinished && !news.nodes.length;
      await sleep(began + (idle ? ENDED_FRAME_MS : FRAME_MS) - performance.now());
      await visible();
    } while (!once);
  });
}
