import asyncio
import os
import sys
from pathlib import Path

import jsonschema
import pytest

from mission_es.domain.commands import COMMANDS
from mission_es.queries.reads import READS

EXAMPLES = os.environ.get("FUZZ_EXAMPLES", "8")
PHASES = "coverage,fuzzing" if "FUZZ_EXAMPLES" in os.environ else "fuzzing"
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance"
)


async def test_the_document_says_how_to_log_in_and_how_refusals_look(server):
    document = await server.caller().read("/v1/openapi.json")
    assert document["components"]["securitySchemes"]["token"]["scheme"] == "bearer"
    operations = [each for path in document["paths"].values() for each in path.values()]
    names = [operation["operationId"] for operation in operations]
    assert len(set(names)) == len(names) and set(names) >= {*COMMANDS, *READS}
    for operation in operations:
        assert operation["description"]
        if operation.get("security") != []:
            assert "application/problem+json" in operation["responses"]["401"]["content"]


def closed(schema):
    """The schema, changed to refuse every field that it does not describe."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    inner = {name: closed(part) for name, part in schema.items()}
    return {"additionalProperties": False} | inner if "properties" in schema else inner


async def test_every_json_answer_has_exactly_the_fields_that_are_described(server, alice):
    failed = await alice.start("fail")
    await server.ended(failed)
    await server.worker_token(running := await alice.start("hold"))
    queued = await alice.start(deadline="1h")
    await alice.post(f"/v1/missions/{running}/adjust", json={"text": "so"})
    document = closed(await alice.read("/v1/openapi.json"))
    answered = set()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            responses = operation["responses"]
            described = responses[min(responses)]["content"].get("application/json")
            assert described is None or described["schema"], f"{path} has no answer type"
            if method != "get" or described is None:
                continue
            for id in (failed, running, queued):
                answer = await alice.get(path.format(id=id, source=id))
                [content] = responses.get(str(answer.status_code), responses.get("4XX"))[
                    "content"
                ].values()
                schema = content["schema"] | {"components": document["components"]}
                jsonschema.validate(answer.json(), schema)
                if answer.is_success:
                    answered.add(operation["operationId"])
    assert answered >= {"show", "watch", "list", "why", "stats", "load", "me", "tree", "past"}


@pytest.mark.timeout(120 + 10 * int(EXAMPLES))
async def test_schemathesis_finds_no_server_error_and_no_untrue_description(unstarted, tmp_path):
    """FUZZ_EXAMPLES=150 makes it a long run. The token is an owner's, so no fuzzed text is run."""
    server = await unstarted.start(capacity=3)
    alice = server.owner("alice")
    ids = [await alice.start(command) for command in ("hold", "hold", "echo", "fail", "echo")]
    process = await asyncio.create_subprocess_exec(
        Path(sys.executable).with_name("schemathesis"),
        *("run", f"{server.url}/v1/openapi.json", "--seed=1", f"--max-examples={EXAMPLES}"),
        *(f"--checks={CHECKS}", f"--header=Authorization: Bearer {alice.token}"),
        *(f"--phases={PHASES}", "--mode=all", "--generation-database=none", "--no-color"),
        *("--exclude-path-regex=/feed$", "--suppress-health-check=all", "--request-timeout=60"),
        cwd=tmp_path,
        env=os.environ
        | {
            "SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("fuzzing_hooks.py")),
            "FUZZED_IDS": " ".join(ids),
            "NO_PROXY": "*",
        },
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    report = (await process.communicate())[0].decode()
    print(report)
    assert process.returncode == 0
    logs = [await server.engine.events(id) for id in ids]
    assert any(event.get("by") == "alice" for log in logs for event in log), "nothing was steered"
