// Polling and retrying, throttled to spare the engine. Every loop ends when its `signal` aborts.

import { Refusal } from "./api.js";

const RETRY_MS = 1_000;
const MIN_DELAY_MS = 100;
const MAX_DELAY_MS = 5_000;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Wait until the tab is visible. Hidden tabs must not poll: all tabs share six connections. */
export async function untilVisible() {
  while (document.hidden) {
    await new Promise((resolve) =>
      document.addEventListener("visibilitychange", resolve, { once: true }),
    );
  }
}

/** Run `step`, and again after each transient refusal. Returns a permanent refusal, if any. */
export async function retryTransient(signal, step) {
  while (!signal.aborted) {
    try {
      return void (await step());
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof Refusal)) throw error;
      if (!error.transient) return error;
    }
    await sleep(RETRY_MS);
    await untilVisible();
  }
}

/** The latest response to one query: a `value` or a `refusal`. Both are null while it loads. */
export class Resource {
  value = null;
  refusal = null;
  #key = null;
  #revision = null;
  #load = null;
  #busy = false;
  #wake = () => {};

  /** After each response it waits `delayFactor` times as long as the request took. */
  constructor(signal, changed, delayFactor = 3) {
    Object.assign(this, { signal, changed, delayFactor });
  }

  /**
   * Call `load`, unless `key` and `revision` are as before. A new key is another query: the old
   * value is dropped, and it loads at once. A new revision is a refresh of the same query: the old
   * value stays on the screen, and it loads once the delay has passed.
   */
  request(key, revision, load) {
    if (key === this.#key && revision === this.#revision) return;
    if (key !== this.#key) {
      this.value = this.refusal = null;
      this.#wake();
    }
    [this.#key, this.#revision, this.#load] = [key, revision, load];
    if (!this.#busy) this.#run();
  }

  async #run() {
    this.#busy = true;
    while (this.#load && !this.signal.aborted) {
      const [key, load, began] = [this.#key, this.#load, performance.now()];
      let value = null;
      this.#load = null;
      const refusal = await retryTransient(
        this.signal,
        async () => (value = await load(this.value)),
      );
      if (key !== this.#key || this.signal.aborted) continue;
      Object.assign(this, { value, refusal });
      const proportional = this.delayFactor * (performance.now() - began);
      const delay = Math.min(MIN_DELAY_MS + proportional, MAX_DELAY_MS);
      const delayed = new Promise((resolve) => setTimeout((this.#wake = resolve), delay));
      this.changed();
      await delayed;
    }
    this.#busy = false;
  }
}

export function every(ms, signal, action) {
  const timer = setInterval(() => document.hidden || action(), ms);
  signal.addEventListener("abort", () => clearInterval(timer));
}

/** A number that rises every `ms`, to use as the revision of data that changes with time alone. */
export const tick = (ms) => Math.floor(performance.now() / ms);
