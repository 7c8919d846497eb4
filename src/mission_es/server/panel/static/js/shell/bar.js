// The top bar of every page: navigation, the theme switch, and the state of the connection.

import { logOut, session } from "../core/api.js";
import { h, update } from "../core/dom.js";
import { drafts } from "../core/drafts.js";
import { link } from "../core/route.js";
import { read, write } from "../core/storage.js";
import { perform } from "../parts/action.js";
import { dialog } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { iconButton } from "../parts/widgets.js";

const THEME = "mission.theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const { dataset } = document.documentElement;

dataset.theme = read(THEME) ?? "";

/** Toggle the theme. Choosing the system's own theme clears the stored preference. */
function switchTheme() {
  const system = prefersDark.matches ? "dark" : "light";
  const next = (dataset.theme || system) === "dark" ? "light" : "dark";
  write(THEME, (dataset.theme = next === system ? "" : next));
}

/** Whoever uses this browser next must not find the drafts. */
async function leave() {
  const { me } = session;
  await logOut();
  drafts.clear(me);
}

function askAndLeave() {
  // Marks on viewed files are kept among the drafts, but nobody typed them.
  if (drafts.keys("").every((key) => key.startsWith("viewed "))) return perform("log out", leave);
  return dialog({
    id: "log out",
    title: "Log out?",
    body: h("p", "This browser keeps text that you have not sent. Logging out deletes it."),
    confirm: "Delete and log out",
    danger: true,
    submit: leave,
  });
}

export function drawBar(path) {
  const { me, connectionError } = session;
  const place = path.includes("incident") ? "/incidents" : path === "/analytics" ? path : "/";
  const to = (address, label) =>
    h("a", { href: link(address), "aria-current": address === place && "page" }, label);
  update(
    document.getElementById("bar"),
    h("a.brand", { href: link("/"), "aria-label": "mission" }, icon("logo"), h("span", "mission")),
    me &&
      h(
        "nav",
        { "aria-label": "Main" },
        to("/", "Missions"),
        to("/analytics", "Analytics"),
        to("/incidents", "Incidents"),
      ),
    h("span.spacer"),
    me && h("span.who", me.name, !me.may_write && h("span.tag", "Read-only")),
    iconButton("Switch between light and dark", "theme", switchTheme),
    me && iconButton("Log out", "leave", askAndLeave),
  );
  update(
    document.getElementById("connection"),
    connectionError &&
      h(
        "p.banner.tone-warn",
        icon("running"),
        h("strong", "Reconnecting…"),
        `${connectionError} What you see may be out of date.`,
      ),
  );
}
