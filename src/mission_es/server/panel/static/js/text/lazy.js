// Long lists stay quick when they are cut into blocks, each built only as it nears the screen.

import { h, update } from "../core/dom.js";

const observer = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      // A redraw keeps the element that is on the page, and drops the new one.
      if (!target.isConnected) observer.unobserve(target);
      else if (isIntersecting) fill(target);
      else if (target.lazy?.eager && waiting.push(target) === 1) whenIdle(fillNext);
    }
  },
  { rootMargin: "1000px", scrollMargin: "1000px" },
);

/** Eager blocks out of sight. They are built one by one, after all that the user waits for. */
const waiting = [];
const whenIdle = globalThis.requestIdleCallback ?? ((run) => setTimeout(run, 20));

function fillNext() {
  fill(waiting.shift());
  if (waiting.length) whenIdle(fillNext);
}

function fill(block) {
  observer.unobserve(block);
  if (block.isConnected && block.lazy && !block.firstChild) update(block, block.lazy.build());
}

/**
 * A block about `lines` lines high, whose children `build` returns. A redraw builds it again only
 * if its `revision` has changed. An `eager` block is built even while it is far from the screen, so
 * that the browser's search finds its text. One that is needed `now` is built at once.
 */
export function lazyBlock({ key, lines, revision, eager, now }, build) {
  const attributes = { key, style: { "--lines": lines } };
  if (now) return h("div.lazy", attributes, build());
  const block = h("div.lazy", { ...attributes, lazy: { build, revision, eager } });
  observer.observe(block);
  return block;
}

/**
 * Scroll to `element`, and stay there while blocks in `container` are built and change their
 * heights. That ends when the user does anything, or the returned function is called.
 */
export function holdAtTop(element, container, signal) {
  const [resized, stop] = [
    new ResizeObserver(() => element.scrollIntoView()),
    new AbortController(),
  ];
  const release = () => (resized.disconnect(), stop.abort());
  for (const name of ["wheel", "pointerdown", "keydown", "focusin"]) {
    addEventListener(name, release, { signal: stop.signal, passive: true });
  }
  signal.addEventListener("abort", release, { signal: stop.signal });
  element.scrollIntoView();
  resized.observe(container);
  return release;
}

/** `items` in consecutive groups of `size`. */
export const groupsOf = (size, items) =>
  Array.from({ length: Math.ceil(items.length / size) }, (_, n) =>
    items.slice(n * size, (n + 1) * size),
  );
