// Long lists stay quick when they are cut into blocks, each built only as it nears the screen.

import { h, update } from "../core/dom.js";

const observer = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting && target.lazy) update(target, target.lazy());
      // A redraw keeps the element that is on the page, and drops the new one.
      if (isIntersecting || !target.isConnected) observer.unobserve(target);
    }
  },
  { rootMargin: "1000px", scrollMargin: "1000px" },
);

/**
 * A block of about `lines` lines, whose children `build` returns. Once built it stays as it is, so
 * its `key` must change when its content does. An `eager` block is built, and redrawn, every time.
 */
export function lazyBlock({ key, lines, eager = false }, build) {
  const attributes = { key, style: { "--lines": lines } };
  if (eager) return h("div.lazy", attributes, build());
  const block = h("div.lazy", { ...attributes, lazy: build });
  observer.observe(block);
  return block;
}

/** `items` in consecutive groups of `size`. */
export const groupsOf = (size, items) =>
  Array.from({ length: Math.ceil(items.length / size) }, (_, n) =>
    items.slice(n * size, (n + 1) * size),
  );
