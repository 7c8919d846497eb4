"""A user's git repository."""

import subprocess


class Repository:
    def __init__(self, path):
        self.path = path
        path.mkdir()
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments):
        identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.invalid"]
        command = ["git", "-C", self.path, "--no-optional-locks", *identity, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)

    def commit(self, files):
        self.write(files)
        self.git("add", *files)
        self.git("commit", "--quiet", "--message=By the user")

    def files(self, ref):
        return set(self.git("ls-tree", "-rz", "--name-only", ref).split("\0")[:-1])

    def read(self, ref, name):
        return self.git("show", f"{ref}:{name}")

    def landed(self, mission):
        """The subjects on the mission's branch, oldest first."""
        span = f"main..mission/{mission}"
        return self.git("log", "--first-parent", "--reverse", "--format=%s", span).splitlines()

    def worktrees(self):
        return self.git("worktree", "list").splitlines()[1:]

    def checkout(self):
        """All that a mission must leave as it is."""
        own = [self.path / ".git" / name for name in ("HEAD", "index", "config")]
        files = [path for path in self.path.rglob("*") if ".git" not in path.parts]
        contents = {path: path.read_bytes() for path in own + files if path.is_file()}
        return contents, self.git("rev-parse", "HEAD")
