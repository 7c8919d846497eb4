"""Attempts, transcripts, the slider, incidents and periods."""

import json
import re
import time
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.server.panel.conftest import Panel
from tests.server.panel.screen import PHONE, centre, click, expect_in_sight, in_sight, wheel_to
from tests.support.cli import eventually
from tests.workspace.repository import Repository

pytestmark = pytest.mark.xdist_group("panel-looking-back")


def ended(server, id):
    eventually(lambda: server.call("GET", f"/v1/missions/{id}")["ended_at"])
    return id


def test_an_attempt_is_shown_under_its_own_number_only(panel, server, tmp_path):
    repository = Repository(tmp_path / "repository")
    repository.commit({"a": "a"})
    plans = {"Top": [[("say", "Top splits"), ("split", ["Part"])], [("say", "Top joins")]]}
    id = ended(server, server.start(plans, directory=str(repository.path), in_place=False))
    chosen = panel.node.get_by_role("navigation", name="Attempt").locator("[aria-current=true]")

    # The third attempt only merges, so it has neither a prompt nor a transcript.
    for tab, absence in ("transcript", "has no transcript"), ("prompt", "has no prompt"):
        panel.visit(f"/missions/{id}?node={id}&tab={tab}")
        expect(chosen).to_have_text("2")
        panel.node.get_by_role("link", name="3", exact=True).click()
        expect(chosen).to_have_text("3")
        expect(panel.node).to_contain_text(absence)
    panel.node.get_by_role("link", name="1", exact=True).click()
    expect(panel.tab("Transcript")).to_contain_text("Top splits")
    panel.row("Part").click()
    assert "attempt" not in panel.page.url
    panel.visit(f"/missions/{id}?node={id}&tab=transcript&attempt=9")
    expect(panel.node).to_contain_text("It has no attempt 9.")


@pytest.mark.slow
@pytest.mark.parametrize("size", [PHONE])
def test_many_attempts_and_long_labels_fit_a_node(panel, server):
    rounds = [*([("split", [f"Round {n}"])] for n in range(10)), [("ask", "Enough?")]]
    id = server.start({"Persistent": rounds})
    eventually(lambda: server.events(id, "asked"))
    panel.visit(f"/missions/{id}?node={id}&tab=transcript")
    expect_in_sight(panel.node.get_by_role("link", name="11", exact=True))
    wheel_to(panel.tab("Why").get_by_role("cell").last, over=panel.node)
    server.call("POST", f"/v1/missions/{id}/cancel")


@pytest.mark.parametrize("size", [PHONE])
def test_a_long_transcript_opens_at_its_end_and_follows(panel, server):
    gates = [server.directory / name for name in ("more", "again")]
    command = (
        "echo first; yes $(seq 50) | head -150;"  # these lines wrap
        r"seq -f 'line %g' 60000; printf '\033[1;32mgreen\033[0m\033[K\033]0;title\a\n';"
        + "".join(
            f"until test -e {gate}; do sleep 0.05; done; seq -f 'then{n} %g' 500;"
            for n, gate in enumerate(gates)
        )
        + "echo last; sleep 600"
    )
    id = server.start({"Long": []}, command=command)
    panel.visit(f"/missions/{id}?node={id}&tab=transcript")

    def shown():
        """The transcript's lines that are on the screen."""
        return panel.page.get_by_role("log").evaluate(
            """log => {
              const {left, top, bottom} = log.getBoundingClientRect(), lines = [];
              for (let y = top + 4; y < bottom; y += 9) {
                const {offsetNode, offset} = document.caretPositionFromPoint(left + 90, y);
                const data = offsetNode.data ?? "";
                lines.push(data.slice(data.lastIndexOf("\\n", offset - 1) + 1).split("\\n")[0]);
              }
              return lines;
            }"""
        )

    eventually(lambda: "green" in shown())
    gates[0].touch()
    eventually(lambda: "then0 500" in shown())
    click(panel.button("Start"))
    eventually(lambda: "first" in shown())
    panel.page.get_by_role("log").evaluate("log => log.scrollTop = -log.scrollHeight / 2")
    reading = eventually(lambda: [line for line in shown() if line.startswith("line ")])
    gates[1].touch()
    expect(panel.page.get_by_role("log")).to_contain_text("then1 500")
    assert reading[len(reading) // 2] in shown()
    click(panel.button("End"))
    eventually(lambda: "last" in shown())
    panel.page.get_by_role("searchbox", name="Find lines").press_sequentially("ne 43210")
    eventually(lambda: "line 43210" in shown())
    panel.page.keyboard.press("Escape")
    eventually(lambda: "last" in shown())
    server.call("POST", f"/v1/missions/{id}/cancel")


def test_a_workers_text_reorders_none_of_the_panels_words(panel, server):
    title = "\u202eback \u05e9\u05dc\u05d5\u05dd\u200f \x1b[31mred"
    id = server.start({"Mirror": [[("split", [title])], []], title: [[("crash", "\u2067no")]]})
    panel.visit(f"/missions/{ended(server, id)}")
    expect(panel.why).to_contain_text("\u2039U+202E\u203aback")
    expect(panel.rows.locator("bdi").first).to_contain_text("\u05dd red")
    assert not re.search("[\u202a-\u202e\u2066-\u2069\u200f\x1b]", panel.page.inner_html("body"))


def test_the_slider_steps_over_states_that_never_held(panel, server):
    id = ended(server, server.start({"Brittle": [[("crash", "No.")]]}))
    [reclaimed], [failed] = server.events(id, "reclaimed"), server.events(id, "failed")
    slider = panel.page.get_by_role("slider")
    panel.visit(f"/missions/{id}?at={reclaimed['position']}")
    expect(slider).to_have_value(str(failed["version"]))
    expect(panel.page.locator(".place")).to_contain_text("failed")
    panel.expect_state("Brittle", "Failed")
    previous = click(panel.button("Previous event"))
    panel.expect_state("Brittle", "Running")
    assert centre(panel.button("Previous event")) == previous
    assert int(slider.input_value()) < reclaimed["version"]
    slider.press("Home")
    expect(slider).to_have_value("2")  # created and dispatched together
    slider.fill(str(reclaimed["version"]))
    panel.expect_state("Brittle", "Failed")


@pytest.mark.parametrize("size", [PHONE, {"width": 990, "height": 650}], ids=["phone", "tablet"])
def test_on_a_small_screen_the_past_is_marked_wherever_one_looks(panel, server, size):
    id = ended(server, server.start({f"Past {size['width']}": [[]]}))
    at = server.events(id, "dispatched")[0]["position"]
    back = panel.button("Back to the present")
    for view in "", f"&node={id}":
        panel.visit(f"/missions/{id}?at={at}{view}")
        expect_in_sight(panel.page.get_by_text("The past:"))
        assert in_sight(back)
    click(back)
    expect(back).to_have_count(0)
    expect(panel.node.locator(".standing")).to_contain_text("Done")


def test_an_export_of_a_running_mission_lasts_until_it_was_taken(server):
    id = server.start({"Quiet": [[("await", "never")]]})
    eventually(lambda: server.events(id, "baseline-recorded"))
    before = time.time() * 1000
    export = server.mission("export", id).stdout
    assert json.loads(export.splitlines()[0])["at"] >= before
    server.mission("replay", "-", "--verify", input=export)
    server.call("POST", f"/v1/missions/{id}/cancel")


def test_analytics_reads_and_states_its_period_as_the_command_does(browser, server):
    zone = "America/New_York"
    expected = server.mission.json(
        "stats", "--since", "2020-03-01", "--until", "2020-03-10", TZ=zone
    )
    with browser.new_context(timezone_id=zone, locale="en-GB") as context:
        panel = Panel(context.new_page()).log_in(server)
        with panel.page.expect_response("**/v1/stats?*") as response:
            panel.visit("/analytics?from=2020-03-01&to=2020-03-10")
        assert parse_qs(urlsplit(response.value.url).query)["since"] == ["2020-03-01T05:00:00.000Z"]
        assert response.value.json() == expected
        period = f"From 1 Mar 2020, 00:00 to 10 Mar 2020, 00:00, in the time zone {zone}."
        expect_in_sight(panel.page.get_by_text(period))


def test_a_cut_list_of_failures_says_so(panel, server):
    parts = [f"Crack {n}" for n in range(13)]
    plans = {"Cracks": [[("split", parts)], []]} | {part: [[("crash", "No.")]] for part in parts}
    id = server.start(plans, overrides={"max_children": 13})
    panel.visit(f"/missions/{ended(server, id)}?node={id}")
    expect(panel.node).to_contain_text(re.compile("And [23] more, which the tree shows."))
