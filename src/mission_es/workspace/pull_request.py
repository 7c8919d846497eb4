"""Pushing a mission's branch, and opening or updating its pull request through `gh`.

Both can be done again after a crash: the push changes nothing, and the pull request is found.
"""

import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Mission
from mission_es.workspace import delivery
from mission_es.workspace.branch import Branch
from mission_es.workspace.git import CHECKOUT_VARIABLES, Git

LIMIT_S = 120
CREDENTIAL_VARIABLES = frozenset(
    {"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "SSH_AUTH_SOCK"}
)


class Remote(NamedTuple):
    name: str
    url: str


def find_remote(git: Git, base: str | None) -> Remote:
    """The remote that a push from the branch `base` would go to. Refuses without one, or `gh`."""
    config, remotes = git.config(), git("remote").split()
    keys = (f"branch.{base}.pushremote", "remote.pushdefault", f"branch.{base}.remote")
    wanted = [*map(config.get, keys), "origin", *(remotes if len(remotes) == 1 else ())]
    name = next((each for each in wanted if each in remotes), None)
    if name is None:
        raise Refusal(
            "not-landable",
            f"{git.directory} has no remote to push to; add one with `git remote add origin URL`.",
        )
    if not shutil.which("gh", path=_variables(git).get("PATH")):
        raise Refusal(
            "not-landable", "A pull request needs `gh`, which is not on PATH; install GitHub's CLI."
        )
    url = config.get(f"remote.{name}.url", "")
    if (parts := urlsplit(url)).scheme in ("http", "https"):  # keep a token off gh's command line
        url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    return Remote(name, url)


def with_pushed_commits(
    mission: Mission, branch: Branch, git: Git, tip: str, head: str, base: str | None
) -> str:
    """The commit to push: the tip, merged with whatever others have pushed to the branch `head`."""
    remote = find_remote(git, base).name
    if not (listed := git("ls-remote", "--", remote, f"refs/heads/{head}")):
        return tip
    theirs, tracking = listed.split()[0], f"{remote}/{head}"
    if git.resolve(f"{theirs}^{{commit}}") and git.contains(tip, theirs):
        return tip
    only_this = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
    git("fetch", *only_this, "--", remote, f"+refs/heads/{head}:refs/remotes/{tracking}")
    if git.contains(theirs, tip):
        return theirs
    tree = delivery.merged_tree(mission, branch, theirs, tip, tracking)
    return branch.git.commit(tree, [theirs, tip], f"Merge {branch.name} into {head}\n")


def publish(git: Git, commit: str, head: str, base: str | None, title: str, body: str) -> str:
    """Push the commit to the branch `head`, never by force. Returns the pull request's URL."""
    remote = find_remote(git, base)
    repository = f"--repo={remote.url}"
    # Asked first, so that nothing is pushed if gh can't log in.
    found = json.loads(_gh(git, "pr", "list", repository, f"--head={head}", "--json=url"))
    only_this = ("--no-follow-tags", "--recurse-submodules=no")
    if git.config().get("filter.lfs.process") and git("lfs", "ls-files", "--name-only", commit):
        git("lfs", "push", remote.name, commit)  # its hook would, but the engine runs no hooks
    git("push", "--quiet", *only_this, "--", remote.name, f"{commit}:refs/heads/{head}")
    if found:
        url: str = found[0]["url"]
        parts = urlsplit(url)
        owner, name, _, number = parts.path.strip("/").split("/")[-4:]
        # Not `gh pr edit`, which also asks for the repository's projects, and so for more rights.
        request = (f"repos/{owner}/{name}/pulls/{number}", "--method=PATCH", "--field=body=@-")
        _gh(git, "api", f"--hostname={parts.hostname}", *request, feed=body)
        return url
    has_base = base and git("ls-remote", "--", remote.name, f"refs/heads/{base}")
    options = (f"--head={head}", f"--title={title}", "--body-file=-", "--draft")
    onto = [f"--base={base}"] if has_base else []
    return _gh(git, "pr", "create", repository, *options, *onto, feed=body).split()[-1]


def _variables(git: Git) -> Mapping[str, str]:
    return os.environ if git.environment is None else git.environment


def _gh(git: Git, *arguments: str, feed: str = "") -> str:
    unwanted = {*CHECKOUT_VARIABLES, "GH_FORCE_TTY", "CLICOLOR_FORCE"}
    variables = {name: value for name, value in _variables(git).items() if name not in unwanted}
    try:
        ended = subprocess.run(
            ["gh", *arguments],
            cwd=git.directory,
            env=variables | {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1"},
            input=feed,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=LIMIT_S,
            start_new_session=True,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = getattr(error, "strerror", f"no answer within {LIMIT_S} s")
        raise Refusal("not-landable", f"`gh {arguments[0]}` failed: {cause}.") from None
    if ended.returncode:
        said = " ".join(ended.stderr.split())
        raise Refusal("not-landable", f"`gh {' '.join(arguments[:2])}` failed: {said}")
    return ended.stdout
