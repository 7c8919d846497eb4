"""A schemathesis hook that points most generated requests at missions that exist."""

import os
import zlib

import schemathesis

*IDS, SPARE = os.environ["FUZZED_IDS"].split()


@schemathesis.hook
def before_call(context, case, kwargs):
    luck = zlib.crc32(ascii((case.path_parameters, case.query, case.body)).encode())
    for name in {"id", "source"} & set(case.path_parameters or ()) if luck % 5 else ():
        deletes = case.method.upper() == "DELETE"
        case.path_parameters[name] = SPARE if deletes else IDS[luck // 5 % len(IDS)]
    if case.operation.path == "/v1/missions" and isinstance(case.body, dict) and luck % 3:
        own = ("title", "description", "context", "unit", "weight", "round_limit", "deadline")
        case.body = {name: case.body[name] for name in own if name in case.body}
        case.body["command"] = "echo"
    if "wait" in (case.query or ()):
        case.query["wait"] = 0
