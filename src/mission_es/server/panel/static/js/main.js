// Choosing the page from the address and the login.

import { AnalyticsPage } from "./analytics/page.js";
import { identify, logIn, session } from "./core/api.js";
import { persist } from "./core/pacing.js";
import { current, link } from "./core/route.js";
import { IncidentPage } from "./incident/page.js";
import { ListPage } from "./list/page.js";
import { MissionPage } from "./mission/page.js";
import { drawBar } from "./shell/bar.js";
import { LoginPage } from "./shell/login.js";

// A page is made with `(root, signal, argument)`, and told of each change of its parameters.
const PAGES = [
  [/^\/missions\/([^/]+)$/, MissionPage],
  [/^\/analytics$/, AnalyticsPage],
  [/^\/incidents$/, IncidentPage],
  [/^/, ListPage],
];

const root = document.getElementById("page");
const forever = new AbortController().signal;
let shown = null;

function render() {
  const { path, parameters } = current();
  drawBar(path);
  if (session.me === undefined) return;
  if (shown?.path !== path || shown.me !== session.me) {
    shown?.stop.abort();
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    const stop = new AbortController();
    const [pattern, Page] = PAGES.find(([each]) => each.test(path));
    const page = new (session.me ? Page : LoginPage)(root, stop.signal, path.match(pattern)[1]);
    if (shown) root.focus({ preventScroll: true });
    scrollTo(0, 0);
    shown = { path, me: session.me, stop, page };
  }
  shown.page.navigate?.(parameters);
}

/** A link's code leaves the address, and so the history, before it is used. */
async function enter() {
  const code = location.hash.match(/^#login=(.+)/)?.[1];
  if (code) history.replaceState(null, "", link("/"));
  const refusal = code && (await persist(forever, () => logIn(code)));
  if (code || session.me === undefined) await persist(forever, identify);
  render();
  if (refusal) shown?.page.complain?.(refusal);
}

addEventListener("hashchange", enter);
session.addEventListener("change", render);
render();
enter();
