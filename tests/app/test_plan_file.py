import json

import pytest

from mission_es import Refusal
from mission_es.app.plan_file import parse
from mission_es.domain.goals import title

SPEC_KIT = """---
description: "Steps"
---
# Tasks: Recipe search

## Format: `[ID] [P?]`
- **[P]**: Can run in parallel

## Phase 1: Setup
- [X] T001 Make folders
- [ ] T002 Add a model
- [ ] T003 [P] Add lint
- [ ] T004 [P] Add CI
- [ ] T005 Run both

<!--
- [ ] T999 A sample
-->
## Phase 2: Done already
- [x] T006 Old

## Phase 3: Search
**Goal**: Find recipes
- [ ] T007 Add an index
```
- [ ] not a task
```
"""


def shape(items):
    return [(item.child.title, list(item.after), *shape(item.items)) for item in items]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_spec_kit_runs_in_order_but_for_what_it_marks_parallel(line_end):
    items = parse(SPEC_KIT.replace("\n", line_end))
    assert shape(items) == [
        (
            *("Phase 1: Setup", []),
            ("T002 Add a model", []),
            ("T003 [P] Add lint", [0]),
            ("T004 [P] Add CI", [0]),
            ("T005 Run both", [1, 2]),
        ),
        ("Phase 3: Search", [0], ("T007 Add an index", [])),
    ]
    assert "Find recipes" in items[1].items[0].child.context


def test_spec_kits_checklists_are_no_tasks_and_inserted_numbers_keep_their_place():
    tasks = "## Phase 1\n- [ ] T001 A\n- [ ] **T001a** B\n- [ ] [P] T002 C\n- [ ] By hand\n"
    checklist = "## Validation Checklist\n- [ ] All tests pass\n"
    items = parse(tasks + checklist)
    assert [list(item.after) for item in items] == [[], [0], [1], []]
    assert shape(parse(checklist + "## Other\n- [ ] Task"))[0][0] == "Validation Checklist"
    [first, _] = parse(f"{tasks}## Phase 2\n- [ ] T003 D\n{checklist}")
    assert "All tests pass" in first.child.context


def test_a_plan_that_was_copied_from_a_terminal_or_a_chat():
    assert shape(parse("\x1b[1m- [ ] a\x1b[0m\n- [ ] b")) == [("a", []), ("b", [])]
    assert shape(parse('```json\n[{"title": "a", "description": "A"}]\n```')) == [("a", [])]


def test_bullets_without_a_box_are_details_and_a_ticked_item_takes_its_parts_along():
    [item] = parse("*\u00a0[ ] Login\n  - use OAuth\n  - [] Form\n* [x] Old\n  - [ ] part\n")
    assert shape([item]) == [("Login", [], ("Form", []))]
    assert item.child.description == "Login\n\n- use OAuth"


def test_without_any_box_each_bullet_is_a_task_and_numbers_give_an_order():
    assert shape(parse("- [a](b)\n- c\n\nThen\n\n1. d\n2. d\n")) == [
        *[("[a](b)", []), ("c", []), ("d", []), ("d", [2])]
    ]


def test_the_json_of_a_decomposition():
    children = [
        {"title": "b", "description": "B", "after": ["A"]},
        {"title": "a", "description": "A"},
    ]
    assert shape(parse(json.dumps(children))) == [("b", [1]), ("a", [])]


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        ("- [x] done", "no open item"),
        ("Only words.", "no open item"),
        ('[{"title": "a"', "not valid JSON"),
        ('[{"title": "a", "description": "a", "after": ["z"]}]', 'names "z"'),
        ("".join(f"{'  ' * n}- [ ] deep\n" for n in range(200)), "nested more than"),
    ],
)
def test_a_plan_that_cannot_be_used_is_refused_with_the_cause(plan, cause):
    with pytest.raises(Refusal, match=cause):
        parse(plan)


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ("Fix #12\nin detail", "Fix #12"),
        (SPEC_KIT, "Tasks: Recipe search"),
        ('---\ntitle: "Named"\n---\n# Other', "Named"),
        ("<!-- a\ntemplate -->\n## Bug ##\n", "Bug"),
        ('{\n "project": "Recipes", "userStories": [{"title": "one"}]}', "Recipes"),
        ('{"master": {"tasks": [{"title": "one"}]}}', "tasks.json"),
        ("[urgent] fix it", "[urgent] fix it"),
        ("???", "???"),
        ('```json\n{"project": "Recipes"}\n```', "Recipes"),
        ('// exported\n{\n "project": "Recipes",\n}', "Recipes"),
        ("---\ntitle: >-\n  Folded\n---\nBody", "Folded"),
        ('[![build](b.svg)](ci)\n<h1 align="center">Shop</h1>', "Shop"),
        ("<task>\n```\ncode\n```\n- [ ] Fix <b> in it\n</task>", "Fix <b> in it"),
    ],
)
def test_a_goal_gets_a_sensible_title(goal, expected):
    assert title(goal, "tasks.json") == expected
