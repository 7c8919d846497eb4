// The Why tab: a node's explanation, and then the evidence: its attempts, corrections and time.

import { h } from "../core/dom.js";
import { capital, duration, number } from "../core/format.js";
import { linkWith } from "../core/route.js";
import { outcomeCategory, outcomeWord, waitCategory } from "../mission/timeline.js";
import { statement, explanation } from "../mission/explanation.js";
import { terminalOutput } from "../text/plain.js";
import { read } from "./query.js";
import { section } from "./texts.js";

export const why = {
  load: (context) => read("why", context),

  view(found, context) {
    const statementList = (statements) =>
      statements.length > 0 &&
      h(
        "ul.plain",
        statements.map((each) => h("li", statement(each, context.snapshot))),
      );
    const attempts = found.attempts.map((each) => attempt(each, context, found.attempts.length));
    return [
      h("div.explanation", explanation(found, context)),
      section("Attempts", attempts.length > 0 && h("ol.attempts", attempts.reverse())),
      section("Corrections", statementList(found.corrections)),
      section(
        "Other failures below it",
        found.other_failures.length > 0 && [
          statementList(found.other_failures),
          found.more_failures > 0 &&
            h("p.quiet", `And ${number(found.more_failures)} more, which the tree shows.`),
        ],
      ),
      section("Where its time went", found.time.length > 0 && time(found.time)),
      section("Meanwhile", statementList(found.meanwhile)),
    ];
  },
};

function attempt(each, { snapshot, isIncident }, latest) {
  const { number, outcome, evidence, facts } = each;
  const output = evidence?.output ?? evidence?.error;
  const to = (tab) => h("a", { href: linkWith({ tab, attempt: number }) }, capital(tab));
  return h(
    "li",
    { key: number, class: `category-${outcomeCategory(outcome)}` },
    h(
      "h4",
      `Attempt ${number}`,
      h("span.tag", outcomeWord(outcome ?? "running")),
      h("span.quiet", each.run_ms != null && duration(each.run_ms)),
      h("span.spacer"),
      each.worker !== "review" && to("prompt"),
      each.transcript && !isIncident && to("transcript"),
    ),
    h("p", statement({ ...each, text: capital(each.text) }, snapshot)),
    facts.length > 0 &&
      h(
        "dl.pairs",
        facts.map((fact) => [h("dt", fact.label), h("dd", fact.text)]),
      ),
    output &&
      h(
        "details",
        { open: number === latest },
        h("summary", "What it printed last"),
        h("div.tail", { tabindex: 0 }, h("pre", terminalOutput(output))),
      ),
  );
}

const time = (parts) =>
  h(
    "table.shares",
    h(
      "tbody",
      parts.map(({ reason, text, spent_ms }) =>
        h(
          "tr",
          h("th", { scope: "row" }, capital(text)),
          h(
            "td.share",
            h("i", {
              class: `category-${waitCategory(reason)}`,
              style: { "--share": spent_ms / parts[0].spent_ms },
            }),
          ),
          h("td", duration(spent_ms)),
        ),
      ),
    ),
  );
