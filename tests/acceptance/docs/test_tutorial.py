"""The tutorial's commands, as they stand, with the real agent on a scripted model."""

import os
import re
import subprocess

from tests.acceptance.docs.manual import snippets
from tests.support.agents import Shell, real_agents, submit

PAGE = "docs/tutorial.md"
FIX = "sed -i 's/return .*/return max(0, sum(prices) - discount)/' prices.py"
IDENTITY = {"GIT_AUTHOR_NAME": "Owner", "GIT_COMMITTER_NAME": "Owner", "EMAIL": "o@example.invalid"}


def general(report):
    """Without what differs from run to run."""
    return re.sub(r"\b[0-9a-f]{8}\b|\$?\d[\d,.]*( m?s\b)?", "N", report).strip()


@real_agents("claude")
def test_it_leads_to_a_merged_branch(agent, mission):
    result = "The total now stops at zero."
    agent.model.on("never be negative", Shell(FIX), Shell("python3 -m unittest"), submit(result))

    def follow(commands, directory):
        environment = os.environ | mission.environment | IDENTITY
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(["sh", "-ec", commands], cwd=directory, env=environment, **options)
        assert done.returncode == 0, done.stdout
        return done.stdout

    make, run, read, merge = (each.code for each in snippets("sh", page=PAGE))
    shop = mission.directory / "shop"
    mission("doctor")
    follow(make, mission.directory)
    report = follow(run, shop)
    id = re.search(r"Mission (\w+)", report)[1]

    assert general(snippets("text", page=PAGE)[0].code) in general(report)
    assert "max(0" not in (shop / "prices.py").read_text()
    assert "+    return max(0" in follow(read.replace("ID", id), shop)
    assert "\nOK\n" in follow(merge.replace("ID", id), shop)
    assert "mission/" not in follow("git for-each-ref", shop)
