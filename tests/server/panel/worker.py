"""A command worker that does what `plan.json`, in its mission's directory, says for its title.

A plan is a list of rounds, of which the last repeats. A round is a list of steps.
"""

import json
import os
import sys
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit


def call(name="", **body):
    connection = HTTPConnection(urlsplit(os.environ["MISSION_URL"]).netloc)
    headers = {"Authorization": f"Bearer {os.environ['MISSION_TOKEN']}"}
    method, path = ("POST", f"/v1/task/{name}") if name else ("GET", "/v1/task")
    connection.request(method, path, json.dumps(body) if name else None, headers)
    return json.load(connection.getresponse())


def main(directory):
    task = call()
    rounds = json.loads((directory / "plan.json").read_text()).get(task["title"], [[]])
    for step, value in rounds[min(task["attempt"], len(rounds)) - 1]:
        match step:
            case "say":
                print(value, flush=True)
            case "write":
                Path("made.txt").write_text(value)
            case "await":
                while not (directory / value).exists():
                    time.sleep(0.05)
            case "crash":
                sys.exit(value)
            case "split":
                call("note", analysis=f"It has parts, such as {value[0]}")
                return call("decompose", children=[{"title": t, "description": t} for t in value])
            case "request":
                return call("request-access", entry=f"read:{directory / value}", reason="Needed")
            case "ask":
                return call("ask", question=value, assumption="Either will do.")
    heard = [*task["corrections"], *(each["answer"] for each in task["answers"])]
    return call("submit", result=" ".join([f"Finished {task['title']}.", *heard]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
