// What to read before trusting a result: changes to the check, and whatever qualifies "done".

import { h } from "../core/dom.js";
import { checkChanges } from "../review/summary.js";

export function caveats({ caveats, check_changes = [] }) {
  if (!caveats.length && !check_changes.length) return null;
  return h(
    "section.caveats.tone-warn",
    { "aria-label": "Caveats" },
    caveats.length > 0 && h("p.words", `Done, with ${caveats.join(", ")}.`),
    check_changes.length > 0 && [
      h("p", "The work changed what checks it:"),
      checkChanges(check_changes),
    ],
  );
}
