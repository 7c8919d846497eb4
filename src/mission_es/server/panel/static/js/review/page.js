// Reviewing a mission's work: the findings, the files, comments on lines, and what to do next.

import { get, missionPath, panelPath, session } from "../core/api.js";
import { h, update } from "../core/dom.js";
import { counted, money } from "../core/format.js";
import { Resource, every, tick } from "../core/polling.js";
import { currentRoute, link, replaceParameters } from "../core/route.js";
import * as actions from "../mission/actions.js";
import { deliveryButtons, mayFollowUp } from "../mission/buttons.js";
import { displayState } from "../mission/heading.js";
import { plan } from "../mission/plan.js";
import { follow } from "../mission/snapshot.js";
import { actionButton } from "../parts/action.js";
import { dialog } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { badge, hasEnded } from "../parts/states.js";
import { loading, refusalAlert, refusedPage, resourceView } from "../parts/widgets.js";
import { holdAtTop } from "../text/lazy.js";
import { plain } from "../text/plain.js";
import { Comments, asText } from "./comments.js";
import { Diff } from "./diff.js";
import { changeSets, fileList } from "./files.js";
import * as summary from "./summary.js";

/** The owner may commit to the branch, which records no event. */
const DIFF_REFRESH_MS = 15_000;

/** Parameter: file, the path of the file to scroll to. */
export class ReviewPage {
  #snapshot = null;
  #filter = "";
  #chosen = null;
  #wantedPath = null;
  #release = null;

  constructor(root, signal, id) {
    Object.assign(this, { root, signal, id });
    const draw = () => this.#draw();
    this.report = new Resource(signal, draw);
    this.files = new Resource(signal, draw);
    this.diff = new Diff(id, signal, draw);
    this.comments = new Comments(id, this.diff, signal, session.me.may_write);
    root.replaceChildren(h("div.page", loading()));
    every(DIFF_REFRESH_MS, signal, draw);
    follow(id, false, signal, (snapshot) => {
      this.#snapshot = snapshot;
      const path = `/missions/${snapshot.mission.id}/review`;
      if (snapshot.mission.id !== id) location.replace(link(path, currentRoute().parameters));
      else if (snapshot.version) draw(); // a preview has none, and lacks the branch
    }).then((refusal) => {
      if (!refusal) return;
      this.#snapshot = null;
      root.replaceChildren(refusedPage(refusal));
    });
  }

  navigate({ node, file }) {
    // The plan's steps link to their nodes, which the mission's own page shows.
    if (node) return location.replace(link(`/missions/${this.id}`, { node }));
    this.#wantedPath = file;
    this.#draw();
  }

  #show(file) {
    [this.#chosen, this.#wantedPath] = [file.key, null];
    if (!file.path.toLowerCase().includes(this.#filter)) this.#setFilter("");
    this.root.querySelector(".find input").value = "";
    this.diff.search.find("");
    replaceParameters({ file: file.path });
    this.diff.setOpen(file, true);
    const section = [...this.root.querySelectorAll(".file")].find(({ key }) => key === file.key);
    section.querySelector(".fold").focus({ preventScroll: true });
    this.#release?.();
    this.#release = holdAtTop(section, this.root.firstChild, this.signal);
  }

  #setFilter(typed) {
    this.root.querySelector(".file-list input").value = typed;
    this.#filter = typed.trim().toLowerCase();
    this.#draw();
  }

  #load({ position, branch, read, status }) {
    this.report.request("report", position, async () => {
      const report = await get(panelPath(this.id, "report"), {}, this.signal);
      // The page shows the whole result, which thereby counts as read.
      const isNew = hasEnded(status) && !read && session.me.may_write;
      if (isNew) await get(missionPath(this.id, "/result"), {}, this.signal);
      return report;
    });
    if (branch)
      this.files.request("files", `${position} ${tick(DIFF_REFRESH_MS)}`, () => this.diff.load());
  }

  #draw() {
    const [snapshot, { comments }] = [this.#snapshot, this];
    // An action's reply may come after the user has left for another page.
    if (!snapshot?.version || this.signal.aborted) return;
    const { mission } = snapshot;
    const maySteer = session.me.may_write;
    const diff = this.files.value;
    this.#load(mission);
    document.title = `Review: ${plain(mission.title)} · mission`;
    const view = {
      filter: this.#filter,
      chosen: this.#chosen,
      comments,
      choose: (file) => this.#show(file),
    };
    // The files wait for the findings above them, which would otherwise push them down.
    const isReady = diff && (this.report.value || this.report.refusal);
    update(
      this.root,
      h(
        "div.review",
        { key: "review" },
        this.#heading(snapshot, maySteer),
        h(
          "div.findings",
          plan({ snapshot, maySteer: false }),
          resourceView(this.report, (report) => [
            summary.failure(report, mission),
            summary.reviewer(report, mission),
            !snapshot.steering.plan && summary.checks(report),
            diff && summary.warnings(diff, view.choose),
            diff && summary.leftOver(diff, mission, view.choose),
            summary.earlierWork(mission),
            summary.openPoints(report, mission),
            summary.outcome(report, mission),
            summary.goal(report, Boolean(snapshot.steering.plan)),
          ]),
        ),
        isReady && diff.files.length > 0 && this.#fileList(diff, view),
        h(
          "div.changes",
          isReady && comments.strays(),
          isReady ? changeSets(diff, snapshot.root, view) : this.#withoutDiff(snapshot),
        ),
        maySteer && this.#commentBar(snapshot),
      ),
    );
    const wanted = isReady && diff.files.find(({ path }) => path === this.#wantedPath);
    const isShown =
      wanted && diff.files.some(({ key, path }) => key === this.#chosen && path === wanted.path);
    if (isReady) this.#wantedPath = null;
    if (wanted && !isShown) this.#show(wanted);
  }

  #withoutDiff({ mission: { branch, directory }, steering }) {
    if (!branch)
      return h("p.quiet", "There is no diff: it works in ", h("code", directory), " itself.");
    const { refusal } = this.files;
    if (refusal && steering.cleaned)
      return h("p.quiet", "It was cleaned, so it has no diff. ", refusal.message);
    return refusal ? refusalAlert(refusal) : loading();
  }

  #heading(snapshot, maySteer) {
    const { mission } = snapshot;
    const comments = this.comments.written;
    const { url, error } = mission.pull_request ?? {};
    const sent = () => this.comments.remove(comments);
    return h(
      "header.top",
      h(
        "div.named",
        h(
          "a.button.bare",
          {
            href: link(`/missions/${mission.id}`),
            "aria-label": "The mission",
            title: "The mission's tree and timeline",
          },
          icon("back"),
        ),
        h("h1", { title: mission.title }, mission.title),
        badge(displayState(snapshot)),
        mission.cost != null && h("span.tag", money(mission.cost)),
        mission.landed && h("span.tag.fresh", "Landed on ", mission.landed),
        /^https?:\/\//.test(url) &&
          h("a.tag.fresh", { href: url, rel: "noreferrer" }, "Pull request"),
        error && h("span.tag", { title: error }, "No pull request"),
      ),
      h(
        "div.actions",
        { role: "group", "aria-label": "Mission actions" },
        maySteer && deliveryButtons(snapshot, asText(comments), sent),
      ),
    );
  }

  #fileList(diff, view) {
    const oninput = ({ target }) => this.#setFilter(target.value);
    const label = `Filter ${counted(diff.files.length, "file")}`;
    return h(
      "nav.card.file-list",
      { "aria-label": "Changed files" },
      h(
        "label.search",
        icon("search"),
        h("input", { type: "search", placeholder: label, "aria-label": label, oninput }),
      ),
      h("div.entries", fileList(diff, view)),
    );
  }

  #commentBar(snapshot) {
    const [{ mission, root }, comments] = [snapshot, this.comments.written];
    if (!comments.length) return null;
    const [text, them] = [asText(comments), counted(comments.length, "comment")];
    const offer = (label, run, attributes) =>
      actionButton(
        `${label} ${mission.id}`,
        label,
        null,
        async () => (await run()) && this.comments.remove(comments),
        attributes,
      );
    const discard = () =>
      dialog({
        id: `discard comments ${mission.id}`,
        title: `Discard ${them}?`,
        body: h("pre.block", text),
        confirm: "Discard",
        danger: true,
        submit() {},
      });
    const primary = { class: "primary" };
    return h(
      "div.card.comment-bar",
      { role: "group", "aria-label": "Your comments" },
      h("strong", them),
      h("span.spacer"),
      offer("Discard", discard),
      mayFollowUp(snapshot) &&
        offer("Send as a follow-up", () => actions.followUp(mission, text), primary),
      !hasEnded(mission.status) &&
        !snapshot.steering.plan &&
        offer("Send as a correction", () => actions.correct(root, text, snapshot), primary),
    );
  }
}
