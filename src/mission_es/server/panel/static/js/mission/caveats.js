// What to read before trusting a result: changes to the check, and whatever qualifies "done".

import { h } from "../core/dom.js";
import { pathText } from "../review/file.js";

const MAX_LISTED = 3;

export function caveats({ caveats, check_changes = [] }) {
  if (!caveats.length && !check_changes.length) return null;
  const more = check_changes.length - MAX_LISTED;
  const change = ({ path, change, reason }) =>
    h(
      "li",
      h("code", pathText(path)),
      ` (${change}). `,
      h("span.quiet", reason ?? "No reason was given."),
    );
  return h(
    "section.caveats.tone-warn",
    { "aria-label": "Caveats" },
    caveats.length > 0 && h("p.words", `Done, with ${caveats.join(", ")}.`),
    check_changes.length > 0 && [
      h("p", "The work changed what checks it:"),
      h("ul", check_changes.slice(0, MAX_LISTED).map(change)),
      more > 0 &&
        h(
          "details",
          h("summary", `${more} more`),
          h("ul", check_changes.slice(MAX_LISTED).map(change)),
        ),
    ],
  );
}
