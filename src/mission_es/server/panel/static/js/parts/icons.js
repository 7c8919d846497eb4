// Line icons on a grid of 16.

import { svg } from "../core/dom.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z";

const PATHS = {
  done: `${RING}M5.3 8.2l1.9 1.9 3.6-4`,
  failed: `${RING}M5.8 5.8l4.4 4.4m0-4.4l-4.4 4.4`,
  cancelled: `${RING}M3.7 12.3l8.6-8.6`,
  running: "M8 1.75A6.25 6.25 0 1 1 1.75 8M8 7.2a.8.8 0 1 0 0 1.6.8.8 0 0 0 0-1.6z",
  blocked: `${RING}M5.2 8h.01M8 8h.01M10.8 8h.01`,
  ready: `${RING}M8 4.8V8l2.2 1.4`,
  paused: `${RING}M6.4 5.8v4.4M9.6 5.8v4.4`,
  asking: `${RING}M6.3 6.4a1.75 1.75 0 1 1 2.6 1.5c-.6.3-.9.6-.9 1.1M8 11.2h.01`,
  retry: "M2.5 8a5.5 5.5 0 1 0 1.7-4M2.5 2v3h3",
  trouble: "M8 2l6.3 11.2H1.7zM8 6.5v3M8 11.4h.01",
  chevron: "M6 3.5L10.5 8 6 12.5",
  back: "M10 3.5L5.5 8l4.5 4.5",
  close: "M4 4l8 8m0-8l-8 8",
  plus: "M8 3v10M3 8h10",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.4 10.4l3.1 3.1",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M4.8 3.2l8 4.8-8 4.8z",
  edit: "M2.5 13.5l.7-3.2 7.6-7.6 2.5 2.5-7.6 7.6zM9.3 4.2l2.5 2.5",
  merge: "M4.5 2.5v11M4.5 4.5c0 3 3 4.5 8.5 4.5M10.5 6.5L13 9l-2.5 2.5",
  tree: "M2.5 3.5h7M5 3.5v9h3M5 8h3M10.5 8h3M10.5 12.5h3",
  download: "M8 2.5v8M4.8 7.5L8 10.7l3.2-3.2M2.8 13.5h10.4",
  upload: "M8 10.7v-8M4.8 5.7L8 2.5l3.2 3.2M2.8 13.5h10.4",
  archive: "M2 3h12v3H2zM3 6v7h10V6M6.5 8.8h3",
  bin: "M2.8 4.3h10.4M6 4.3V2.6h4v1.7M4.2 4.3l.6 9.1h6.4l.6-9.1",
  theme: `${RING}M8 1.75v12.5M8 5l4-1M8 8.2l5.8-1.5M8 11.4l6-1.6`,
  leave: "M6.5 2.5h-4v11h4M6.5 8h7M10.7 5.2L13.5 8l-2.8 2.8",
  link: "M2.5 4v2.5a3 3 0 0 0 3 3h8M10.5 6.5l3 3-3 3",
  expand: "M4.5 6L8 2.5 11.5 6M4.5 10L8 13.5l3.5-3.5",
  collapse: "M4.5 2.5L8 6l3.5-3.5M4.5 13.5L8 10l3.5 3.5",
  zoom: "M2 3.5v9M14 3.5v9M4.5 8h7M6.3 6.2L4.5 8l1.8 1.8M9.7 6.2L11.5 8 9.7 9.8",
  chart: "M3 13.5v-5M8 13.5v-11M13 13.5v-8",
  lock: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  logo: "M4 5h6M6 8h6M8 11h2.5",
};

export const icon = (name) =>
  svg(
    `svg.icon.icon-${name}`,
    { viewBox: "0 0 16 16", "aria-hidden": true },
    svg("path", { d: PATHS[name] }),
  );
