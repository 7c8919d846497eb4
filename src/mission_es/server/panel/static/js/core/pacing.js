// Asking again and again, without wearing out the engine. Everything ends with its `signal`.

import { Refusal } from "./api.js";

const RETRY_MS = 1_000;
const SHORTEST_REST_MS = 100;
const LONGEST_REST_MS = 5_000;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** A hidden tab asks nothing: a browser has only six connections for all its tabs. */
export async function visible() {
  while (document.hidden) {
    await new Promise((resolve) =>
      document.addEventListener("visibilitychange", resolve, { once: true }),
    );
  }
}

/** Run `step` until it ends or is refused for good. Gives that refusal, if there is one. */
export async function persist(signal, step) {
  while (!signal.aborted) {
    try {
      return void (await step());
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof Refusal)) throw error;
      if (!error.passing) return error;
    }
    await sleep(RETRY_MS);
    await visible();
  }
}

/** The latest answer to one question: `value`, or else a `refusal`, or neither as yet. */
export class Resource {
  value = null;
  refusal = null;
  #subject = null;
  #stamp = null;
  #load = null;
  #busy = false;
  #wake = () => {};

  /** After an answer it rests `restPerWork` times as long as that took. */
  constructor(signal, changed, restPerWork = 3) {
    Object.assign(this, { signal, changed, restPerWork });
  }

  /**
   * Load, unless `subject` and `stamp` are as before. A new subject drops the old answer and is
   * asked at once. A new stamp keeps it on the screen, and waits for the server to have rested.
   */
  want(subject, stamp, load) {
    if (subject === this.#subject && stamp === this.#stamp) return;
    if (subject !== this.#subject) {
      this.value = this.refusal = null;
      this.#wake();
    }
    [this.#subject, this.#stamp, this.#load] = [subject, stamp, load];
    if (!this.#busy) this.#work();
  }

  async #work() {
    this.#busy = true;
    while (this.#load && !this.signal.aborted) {
      const [subject, load, began] = [this.#subject, this.#load, performance.now()];
      let value = null;
      this.#load = null;
      const refusal = await persist(this.signal, async () => (value = await load(this.value)));
      if (subject !== this.#subject || this.signal.aborted) continue;
      Object.assign(this, { value, refusal });
      const earned = this.restPerWork * (performance.now() - began);
      const rest = Math.min(SHORTEST_REST_MS + earned, LONGEST_REST_MS);
      const rested = new Promise((resolve) => setTimeout((this.#wake = resolve), rest));
      this.changed();
      await rested;
    }
    this.#busy = false;
  }
}

export function every(ms, signal, action) {
  const timer = setInterval(() => document.hidden || action(), ms);
  signal.addEventListener("abort", () => clearInterval(timer));
}

/** A number that rises every so often, as a stamp for what changes without an event. */
export const tick = (ms) => Math.floor(performance.now() / ms);
