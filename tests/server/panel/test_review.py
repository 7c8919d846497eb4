"""The review page and the Diff tab, on missions over a real repository."""

import re
import shlex
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.server.panel.screen import (
    PHONE,
    both_sizes,
    centre,
    click,
    expect_in_sight,
    expect_no_sideways_scroll,
    slow_replies,
    wheel_to,
)
from tests.support.agents import FakeAgent, submit
from tests.support.cli import eventually
from tests.workspace.repository import Repository

pytestmark = pytest.mark.xdist_group("panel-review")

FILES = {
    ".gitignore": "out/\n",
    "price.py": "".join(f"step_{n} = {n}\n" for n in range(40)),
    "tests/test_price.py": "assert cheap\nassert fair\n",
    "old.txt": "moved\n",
    "gone.txt": "gone\n",
    "run.sh": "true\n",
}
WORK = r"""
sed -i 's/step_20 = 20/step_20 = 21/' price.py; sed -i /fair/d tests/test_price.py
mkdir out; echo kept > out/report.html
mv old.txt new.txt; rm gone.txt; chmod +x run.sh; ln -s price.py link; printf '\0' > logo.png
seq 30000 > Cargo.lock; seq -f 'row %g' 60 > zebra.txt; printf 'a\342\200\256b\033[8m\n' > odd.txt
printf '**Cheaper** ![x](https://example.org/x.png)\n\ntests/test_price.py: because it is old\n'
"""


def run(server, name, command, until="done", **options):
    """A mission in a new repository, once it has that status."""
    repository = Repository(server.directory / name)
    repository.commit(FILES)
    where = {"directory": str(repository.path), "in_place": False}
    id = server.start({name: []}, command=command, **where, **options)
    eventually(lambda: server.call("GET", f"/v1/missions/{id}")["status"] == until)
    return id, repository


@pytest.fixture(scope="module")
def night(server):
    critic = FakeAgent(server.directory / "critic")
    critic.on("You are the reviewer", submit("CHANGES\n\n- `step_20` is **wrong**"))
    overrides = {"agents": {"critic": critic.profile()}, "max_reviews": 1}
    options = {"check": "test -e link", "reviewer": "critic", "overrides": overrides}
    return run(server, "Night", WORK, **options)[0]


def region(panel, name):
    return panel.page.get_by_role("region", name=name, exact=True)


def entries(panel):
    return panel.page.locator(".file-list button")


@both_sizes
def test_findings_come_first_and_every_file_can_be_read(panel, night):
    page = panel.page
    click(page.locator(f"a[href$='{night}/review']"))
    expect_in_sight(region(panel, "Reviewer").locator("strong", has_text="wrong"))
    expect(region(panel, "Checks")).to_contain_text(re.compile("before Failed.*after Passed"))
    expect_in_sight(region(panel, "Checks").get_by_role("heading"))
    expect(region(panel, "Changed checks")).to_contain_text("1 assertion removed")
    expect(region(panel, "Not merged")).to_contain_text("Ignored by git, or built: out/report.html")
    assert (
        Path(region(panel, "Not merged").locator(".command").inner_text()).read_text() == "kept\n"
    )
    expect(page.locator("main img")).to_have_count(0)
    expect(entries(panel)).to_have_text(
        [
            *("test_price.pytests/\u22121", "gone.txtdeleted\u22121", "linknewlink+1"),
            *("logo.pngnewbinary", "new.txtrenamed", "odd.txtnew+1", "price.py+1\u22121"),
            *("run.shnow executable", "zebra.txtnew+60", "Cargo.locknew+30,000"),
        ]
    )
    expect(region(panel, "odd.txt").locator("ins")).to_have_text("a\u2039U+202E\u203ab␛[8m")
    expect(region(panel, "price.py").locator("mark")).to_have_text(["20", "21"])
    expect(region(panel, "Cargo.lock").locator(".line")).to_have_count(0)

    wheel_to(entries(panel).filter(has_text="zebra"))
    click(entries(panel).filter(has_text="zebra"))
    expect_in_sight(page.get_by_text("row 1", exact=True))
    wheel_to(page.get_by_text("row 60", exact=True))
    expect_no_sideways_scroll(page)
    last_line = region(panel, "zebra.txt").get_by_role("button", name="Comment on line 60")
    last_line.evaluate("line => scrollBy(0, line.getBoundingClientRect().y - innerHeight + 170)")
    click(last_line)
    page.keyboard.type("It grows" + "\n." * 5)
    expect_in_sight(page.locator("textarea:focus"))
    click(panel.button("Remove the comment"))
    panel.press("Show 30,000 changed lines")
    expect(region(panel, "Cargo.lock").locator("ins").first).to_have_text("1")
    page.keyboard.press("End")
    expect(page.get_by_text("30000", exact=True)).to_be_attached()
    assert page.locator(".line").count() < 3_000
    panel.press("Whole file", region(panel, "price.py"))
    expect(region(panel, "price.py")).to_contain_text("step_39")


@both_sizes
def test_the_diff_tab_scrolls_to_every_line(panel, night):
    panel.visit(f"/missions/{night}?node={night}&tab=diff")
    wheel_to(panel.page.get_by_text("row 60", exact=True), over=panel.node)
    wheel_to(panel.button("Show 30,000 changed lines"), over=panel.node)


@pytest.mark.slow_after_first
@both_sizes
@pytest.mark.parametrize("place", ["/review", "?node={}&tab=diff"])
def test_a_search_finds_what_is_folded_or_not_drawn(panel, night, place):
    page = panel.page
    panel.visit(f"/missions/{night}{place.format(night)}")
    box, status = page.get_by_role("searchbox", name="Find lines"), page.locator(".find")
    box.wait_for()
    page.keyboard.press("Control+f")
    page.keyboard.type("29876")
    expect(status).to_have_text("1 line in 1 file")
    expect_in_sight(region(panel, "Cargo.lock").locator("mark", has_text="29876"))
    expect(page.locator(".file .gutter")).to_have_attribute("data-new", "29876")
    box.fill("STEP_20")
    expect(page.locator(".file .line")).to_have_text(["step_20 = 20", "step_20 = 21"])
    box.fill("nowhere")
    expect(status).to_have_text("Not in this diff")
    box.fill("")
    expect(page.locator(".file")).to_have_count(10)


def test_comments_outlive_a_reload_and_become_a_follow_up(panel, server, night):
    page = panel.page
    panel.visit(f"/missions/{night}/review?file=price.py")
    click(region(panel, "price.py").get_by_role("button", name="Comment on line 21"))
    page.keyboard.type("Keep it at 20.")
    page.reload()
    expect(page.get_by_role("textbox", name="price.py:21")).to_have_value("Keep it at 20.")
    click(region(panel, "price.py").get_by_role("button", name="Comment on line 22"))
    page.keyboard.type("Soon regretted.")
    click(panel.button("Send as a follow-up"))
    text = panel.dialog.get_by_role("textbox")
    text.fill(text.input_value().replace("at 20", "at twenty"))
    page.keyboard.press("Escape")
    panel.button("Remove the comment").last.click()
    click(panel.button("Send as a follow-up"))
    click(panel.dialog.locator(".primary"))

    expect(panel.heading).to_contain_text("price.py")
    expect(page.locator(".facts")).to_contain_text("FollowsNight")
    expect(panel.why.get_by_role("link", name='"Night"')).to_have_attribute(
        "href", f"#/missions/{night}"
    )
    goal = server.call("GET", f"/v1/missions/{page.url.split('/')[-1]}/node")["description"]
    assert goal.splitlines() == [
        "Address 1 comment on price.py",
        "",
        "In `price.py:21`:",
        "> step_20 = 21",
        "",
        "Keep it at twenty.",
    ]
    page.go_back()
    expect(region(panel, "price.py").locator("ins")).to_be_visible()
    expect(page.get_by_role("textbox")).to_have_count(0)


def test_a_comment_on_a_running_mission_becomes_a_correction(panel, server):
    repository = Repository(server.directory / "running")
    repository.commit(FILES)
    rounds = [
        [("split", ["Early"])],
        [("await", "late"), ("split", ["Late"])],
        [("await", "never")],
    ]
    plans = {"Running": rounds, "Early": [[("write", "x")]], "Late": [[("write", "changed")]]}
    id = server.start(plans, directory=str(repository.path), in_place=False)
    panel.visit(f"/missions/{id}/review")
    panel.press("Comment on line 1")
    panel.page.keyboard.type("Say")
    server.release("late")
    stray = panel.page.get_by_role("region", name="lines that have changed").get_by_role("textbox")
    expect_in_sight(stray)
    panel.page.keyboard.type(" more.")
    click(panel.button("Send as a correction"))
    with slow_replies(panel.page, "**/adjust"):
        with panel.page.expect_request("**/adjust"):
            click(panel.button("Send correction"))
        panel.visit(f"/missions/{id}")
        panel.expect_state("Early", "Done")
    expect_in_sight(panel.page.get_by_text("Correction sent."))
    assert panel.row("Early").is_visible()  # the page that was left does not come back
    panel.page.go_back()
    expect(panel.button("Comment on line 1")).to_be_visible()
    expect(panel.page.get_by_role("group", name="Your comments")).to_have_count(0)
    [correction] = server.events(id, "corrected")
    assert correction["text"].splitlines()[2:] == ["In `made.txt:1`:", "> x", "", "Say more."]
    server.call("POST", f"/v1/missions/{id}/cancel")


def test_a_failed_mission_shows_its_unmerged_work_and_its_check(panel, server):
    check = r"test ! -e draft || { printf '\033[31mtoo rough\033[0m\033[K\n'; exit 1; }"
    id, _ = run(server, "Rough", "echo unfinished > draft; echo ok", "failed", check=check)
    panel.visit(f"/missions/{id}/review")
    expect(region(panel, "Checks")).to_contain_text(re.compile("before Passed.*after Failed"))
    expect(region(panel, "Checks").locator("pre")).to_contain_text(re.compile("^too rough\n"))
    click(region(panel, "Not merged").get_by_role("button", name="Rough"))
    expect_in_sight(region(panel, "draft").get_by_text("unfinished"))
    expect(panel.actions.get_by_role("button")).to_have_text(["Follow up"])
    click(panel.button("Follow up"))
    expect_in_sight(panel.dialog.get_by_text("without any work that is not merged"))
    panel.page.keyboard.press("Escape")
    server.call("POST", f"/v1/missions/{id}/configure", {"check": "true"})
    expect(region(panel, "Checks")).to_contain_text(re.compile("after Not runtrue$"))

    panel.visit(f"/missions/{id}?node={id}&tab=diff")
    expect(panel.node).to_contain_text("unfinished")
    expect(panel.node).not_to_contain_text("No file is changed")


@pytest.mark.slow
def test_the_last_of_many_files_is_reached_and_the_work_lands(panel, server):
    work = 'for n in $(seq 180 299); do seq -f "text $n %g" 100 > f$n; done; echo ok'
    id, repository = run(server, "Many", work)
    panel.visit(f"/missions/{id}/review")
    panel.page.get_by_role("searchbox", name="Filter 120 files").fill("F29")
    expect(entries(panel)).to_have_count(10)
    click(entries(panel).filter(has_text="f299"))
    panel.page.reload()
    expect_in_sight(panel.page.get_by_text("text 299 1", exact=True))
    point = centre(panel.button("Land"))
    panel.page.mouse.wheel(0, -300)  # the heading stays where it is, and so takes a click at once
    eventually(lambda: region(panel, "f299").bounding_box()["y"] > 250)
    panel.page.mouse.click(*point)
    click(panel.dialog.locator(".primary"))
    expect(panel.heading).to_contain_text("Landed on main")
    assert "f299" in repository.files("main")
    server.call("POST", "/v1/clean", {"ids": [id]})
    expect(panel.page.get_by_text("It was cleaned, so it has no diff.")).to_be_visible()


def test_new_line_endings_are_marked_and_old_ones_are_not(panel, server):
    repository = Repository(server.directory / "endings")
    repository.commit({"old.bat": "rem\r\n", "turned.txt": "a\n"})
    work = r"printf 'a\r\n' | tee new.sh turned.txt >> old.bat; echo ok"
    id = server.start({"Endings": []}, command=work, directory=str(repository.path), in_place=False)
    panel.visit(f"/missions/{id[:6]}/review?file=new.sh")
    expect(panel.page).to_have_url(re.compile(rf"/{id}/review\?file=new\.sh$"))
    wheel_to(region(panel, "new.sh").get_by_text("Its lines end in CRLF."))
    expect(region(panel, "turned.txt").locator("ins")).to_have_text("a␍")
    expect(region(panel, "old.bat").locator("ins")).to_have_text("a")
    expect(panel.page.get_by_text("CRLF")).to_have_count(1)


@pytest.mark.slow
@pytest.mark.parametrize("size", [PHONE], ids=["phone"])
def test_a_conflict_on_landing_is_mended_by_a_follow_up(panel, server):
    work = 'git merge -qs ours "it\'s" -m Merged; echo theirs > gone.txt; echo ok'
    id, repository = run(server, "Clash", work)
    repository.git("switch", "-qc", "it's")
    repository.commit({"gone.txt": "mine\n"})
    panel.visit(f"/missions/{id}/review")
    click(panel.button("Land"))
    click(panel.button("Check and merge"))
    expect(panel.dialog.get_by_role("alert")).to_have_text(
        "The work conflicts with it's in gone.txt. Nothing has changed. A follow-up can mend it."
    )
    click(panel.button("Mend it in a follow-up"))
    goal = f"Run `git merge {shlex.quote(repository.git('branch', '--show-current'))}`, and "
    expect(panel.dialog.get_by_role("textbox")).to_have_value(f"{goal}resolve the conflicts")
    click(panel.button("Start follow-up"))
    expect(panel.heading).to_contain_text(re.compile("resolve the conflicts.*Done"))
    click(panel.actions.get_by_role("link", name="Review"))
    earlier = region(panel, "Earlier work").get_by_role("link")
    expect_in_sight(earlier)
    expect(earlier).to_have_attribute("href", f"#/missions/{id}/review")
    expect(panel.page.get_by_text("No file is changed.")).to_be_visible()
    click(panel.button("Land"))
    click(panel.button("Check and merge"))
    expect_in_sight(panel.page.get_by_text("Landed on it's as"))
    assert repository.read("it's", "gone.txt") == "theirs"


def test_the_limits_name_every_check(panel, server):
    agent = FakeAgent(server.directory / "careful")
    overrides = {"agents": {"careful": agent.profile() | {"check": "echo its own"}}}
    options = {"agent": "careful", "check": "echo mine", "overrides": overrides}
    # The plan waits, so the agent need not start.
    id, _ = run(server, "Twice", None, "blocked", plan="- [ ] A", approve_plan=True, **options)
    panel.visit(f"/missions/{id}")
    click(panel.page.locator(".facts button"))
    for check in "echo its own", "echo mine":
        expect_in_sight(panel.dialog.get_by_text(check))


def test_a_plan_is_approved_there(panel, server):
    plan = "- [ ] Dig\n  - [ ] Fell the oak\n- [ ] Plant\n"
    id = server.start({"Planned": [[]]}, plan=plan, approve_plan=True)
    panel.visit(f"/missions/{id}/review")
    expect(region(panel, "Plan").get_by_role("link")).to_have_text(["Dig", "Fell the oak", "Plant"])
    expect_in_sight(panel.page.get_by_text("Its plan has 3 steps."))
    click(panel.button("Approve plan"))
    expect(region(panel, "Result")).to_contain_text("Finished Planned.")


def test_a_reader_sees_the_work_and_is_offered_nothing(logged_out, server, night):
    token = server.mission.json("owners", "add", "guest", "--sees-all")["token"]
    logged_out.url = server.url
    logged_out.page.goto(f"{server.url}/#login={token}")
    expect(logged_out.page.get_by_role("heading", level=1)).to_have_text("Missions")
    logged_out.visit(f"/missions/{night}/review")
    expect(region(logged_out, "price.py").locator("ins")).to_be_visible()
    expect(region(logged_out, "Result").locator("strong")).to_have_text("Cheaper")
    expect(logged_out.actions.get_by_role("button")).to_have_count(0)
    expect(logged_out.page.get_by_role("button", name="Comment on")).to_have_count(0)
