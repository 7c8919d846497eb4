"""Which of a result's changes touch an existing test, a check script or a test setting."""

import os
from collections.abc import Sequence

from mission_es.domain.state import Mission
from mission_es.workspace import trees
from mission_es.workspace.check_changes import scripts, settings, suite
from mission_es.workspace.git import Git
from mission_es.workspace.trees import Change


def find(git: Git, before: str, changes: Sequence[Change], mission: Mission) -> dict[str, str]:
    """What was done to each such file, by its path."""
    created, run = mission.created, scripts.Invoked(set(), set())
    assert created.workspace
    workers = (created.worker, *(created.profiles or {}).values())
    checks = list(filter(None, [created.check, *(c for each in workers for c in each.checks)]))
    if checks and any(change.old for change in changes):
        inside = os.path.relpath(os.path.realpath(created.directory), created.workspace.repository)
        run = scripts.run_by(git, before, inside, checks)
    tests = [c for c in changes if suite.is_test(c.path) and not settings.is_wholly(c.path)]
    others = [
        change
        for change in {*changes} - {*tests}
        if change.path in run.files or settings.may_have(change.path)
    ]
    edits = _edits(git, [*tests, *others])
    found = suite.weakenings(edits[: len(tests)])
    for edit in edits[len(tests) :]:
        if edit.change.old is None:
            verdict = "new test settings" if checks and settings.is_new(edit) else None
        elif edit.path in run.files or settings.is_wholly(edit.path):
            kind = "check script" if edit.path in run.files else "test settings"
            verdict = f"{kind} {'changed' if edit.change.new else 'deleted'}"
        else:
            verdict = settings.changed_parts(edit, run.targets)
        if verdict:
            found[edit.path] = verdict
    return dict(sorted(found.items()))


def _edits(git: Git, changes: list[Change]) -> list[suite.Edit]:
    entries = (entry for _, old, new in changes for entry in (old, new))
    texts: dict[str, str] = {}
    for id, chunk in trees.contents(git, (e.id for e in entries if e and e.type == "blob")):
        texts.setdefault(id, chunk.decode(errors="surrogateescape"))
    return [
        suite.Edit(change, *(texts.get(e.id, "") if e else "" for e in (change.old, change.new)))
        for change in changes
    ]
