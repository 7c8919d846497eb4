"""A command worker that does random things to its copy, and writes down what it did.

Everything that it writes, into a file or a file's name, is a token that exists only once. After
each step it records which tokens it made, and which ones it chose to remove or to bring back.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from http.client import HTTPConnection
from pathlib import Path
from random import Random
from urllib.parse import urlsplit

TOKEN = re.compile(rb"tok_\w+_")
CONFLICTS = Path(".mission-conflicts")
IGNORED = "ignored"
BUSY_ROUNDS = 3
STEPS = (
    *("append", "append", "remove_line", "overwrite_binary", "create", "rename", "delete", "link"),
    *("file_to_directory", "commit", "reset", "stash", "pop", "branch", "ignored", "hide"),
    *("nest", "look_back", "interrupt"),
)


def call(name="", **body):
    connection = HTTPConnection(urlsplit(os.environ["MISSION_URL"]).netloc)
    headers = {"Authorization": f"Bearer {os.environ['MISSION_TOKEN']}"}
    method, path = ("POST", f"/v1/task/{name}") if name else ("GET", "/v1/task")
    connection.request(method, path, json.dumps(body) if name else None, headers)
    return json.load(connection.getresponse())


def git(*words):
    identity = ["-c", "user.name=w", "-c", "user.email=w@example.invalid"]
    return subprocess.run(["git", *identity, *words], capture_output=True).returncode == 0


def files_in(top):
    if not top.is_dir() or top.is_symlink():
        return [top] if os.path.lexists(top) else []
    return [f for entry in sorted(top.iterdir()) if entry.name != ".git" for f in files_in(entry)]


def tokens_in(*files):
    texts = (os.fsencode(os.readlink(f)) if f.is_symlink() else f.read_bytes() for f in files)
    return {t.decode() for text in (*texts, *map(bytes, files)) for t in TOKEN.findall(text)}


def remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


class Worker:
    def __init__(self, place):
        self.place, self.task = place, call()
        self.plan = json.loads((place / "plan.json").read_text())
        self.name = self.task["title"]
        with (place / f"rounds-{self.name}").open("a") as file:
            self.round = file.tell() + 1
            file.write(".")
        self.dice = Random(f"{self.plan['seed']} {self.name} {self.round}")
        self.made, self.hidden = [], []

    def record(self, **entry):
        line = json.dumps({"node": self.task["id"], **entry}, default=sorted)
        with (self.place / "journal.jsonl").open("a") as file:
            file.write(f"{line}\n")

    def token(self):
        self.made.append(f"tok_{self.name}x{self.round}x{len(self.made)}_")
        return self.made[-1]

    def files(self, suffix=""):
        every = files_in(Path())
        return [f for f in every if f.parts[0] != IGNORED and f.name.endswith(suffix)]

    def pick(self, suffix=""):
        """Mostly among the first few, so that siblings collide."""
        found = [f for f in self.files(suffix) if not (suffix and f.is_symlink())]
        return self.dice.choice(found[: self.dice.choice([2, 99])]) if found else Path(f"x{suffix}")

    def step(self, name):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        before, count = tokens_in(*files_in(Path())), len(self.made)
        self.record(began=name, seen=before)
        revived = getattr(self, name)() or set()
        after, made = tokens_in(*files_in(Path())), set(self.made[count:])
        puts_aside = name in ("stash", "branch", "look_back")
        dropped = set() if puts_aside else before - after
        self.record(ended=name, made=made, dropped=dropped, revived=revived | after - before - made)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])

    def append(self, file=None):
        with (file or self.pick(".txt")).open("a") as opened:
            opened.write(f"{self.token()}\n")

    def remove_line(self):
        if (file := self.pick(".txt")).exists():
            file.write_text("".join(file.read_text().splitlines(keepends=True)[:-1]))

    def overwrite_binary(self):
        self.pick(".bin").write_bytes(f"\0{self.token()}".encode())

    def create(self):
        (directory := Path(self.dice.choice(["one", "two"]))).mkdir(exist_ok=True)
        self.append(directory / f"{self.token()}.txt")

    def rename(self):
        """To put a text in a new place is to want it, whatever others do at the old one."""
        if not os.path.lexists(file := self.pick()) or file.name == ".gitignore":
            return set()
        return tokens_in(file.rename(f"{self.token()}{file.suffix}")) - set(self.made[-1:])

    def delete(self):
        if (file := self.pick()).name != ".gitignore":
            remove(file)

    def link(self):
        remove(Path("either"))
        Path("either").symlink_to(self.token())

    def file_to_directory(self):
        remove(Path("either"))
        Path("either").mkdir()
        self.append(Path("either/inner.txt"))

    def stage(self):
        """All of it, since git itself overwrites edits that are hidden or in a file's way."""
        while self.hidden:
            git("update-index", "--no-assume-unchanged", self.hidden.pop())
        git("add", "--all")

    def commit(self):
        self.stage()
        git("commit", "--message=Step")

    def reset(self):
        git("reset", "--hard", "HEAD~1")

    def stash(self):
        self.append()
        self.stage()
        self.append(Path("untracked.txt"))
        git("stash", *["--include-untracked"] * self.dice.randrange(2))

    def pop(self):
        self.commit()
        if not git("stash", "pop"):
            git("reset", "--hard")

    def branch(self):
        self.commit()
        if git("switch", "--create", f"side-{self.name}-{self.round}-{len(self.made)}"):
            self.create()
            self.commit()
            git("switch", "-")

    def ignored(self):
        Path(IGNORED).mkdir(exist_ok=True)
        self.append(Path(IGNORED, "report.txt"))

    def hide(self):
        git("update-index", "--assume-unchanged", file := self.pick(".txt"))
        self.hidden.append(file)
        times = file.stat() if file.exists() else None
        self.append(file)
        if times:
            os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))

    def nest(self):
        git("init", directory := f"nested-{self.name}")
        self.append(Path(directory, "inner.txt"))
        git("-C", directory, "add", "--all")
        git("-C", directory, "commit", "--message=Inner")

    def look_back(self):
        self.commit()
        git("checkout", "--detach", "main~1")

    def resolve(self):
        """Keeps both sides of a text, and one side of anything else."""
        involved = tokens_in(*files_in(CONFLICTS))
        for directory in sorted(CONFLICTS.glob("*")):
            path, yours = Path((directory / "path").read_text()), directory / "yours"
            if path != Path() and self.dice.random() < 0.5 and self.has_room_for(path):
                remove(path)
                if os.path.lexists(yours):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    yours.rename(path)
            shutil.rmtree(directory)
        for file in self.marked():
            involved |= tokens_in(file)
            file.write_bytes(re.sub(rb"(?m)^[<=>]{7}.*\n", b"", file.read_bytes()))
        return involved

    def has_room_for(self, path):
        return not any(each.is_symlink() or each.is_file() for each in path.parents)

    def marked(self):
        return [f for f in self.files() if not f.is_symlink() and b"<<<<<<<" in f.read_bytes()]

    def be_interrupted(self):
        (self.place / self.dice.choice(["pause", "pause", "kill"])).touch()
        time.sleep(60)

    def run(self):
        dice, task = self.dice, self.task
        if files_in(CONFLICTS) or self.marked():
            if dice.random() < 0.4:  # it says nothing to the conflict
                return call("submit", result="Untouched.")
            self.step("resolve")
        for _ in range(dice.randint(1, 4) if self.round <= BUSY_ROUNDS else 0):
            name = dice.choice(self.plan["steps"])
            if name != "interrupt":
                self.step(name)
            if name in ("interrupt", "look_back"):
                return self.be_interrupted()
        wants_children = task["depth"] == 1 or (task["depth"] == 2 and dice.random() < 0.2)
        if wants_children and not task["children"]:
            titles = [f"{self.name}{letter}" for letter in "abc"[: dice.randint(2, 3)]]
            call("note", analysis="It has parts.")
            return call("decompose", children=[{"title": t, "description": t} for t in titles])
        if self.round <= BUSY_ROUNDS and (luck := dice.random()) < 0.2:
            if luck < 0.1:
                return call("ask", question="Go on?", assumption="Yes.")
            return call("give-up", reason="No luck.") if luck < 0.15 else sys.exit(1)
        self.record(submitted=tokens_in(*self.files()))
        return call("submit", result="Done.")


if __name__ == "__main__":
    Worker(Path(sys.argv[1])).run()
