import asyncio
import os
import sys
from pathlib import Path

import jsonschema
import pytest

from mission_es.server.owner_api import documents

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
    assert len(set(names)) == len(names) and set(names) >= documents.BY_ROUTE.keys()
    for operation in operations:
        assert operation["description"]
        if operation.get("security") != []:
            assert "application/problem+json" in operation["responses"]["401"]["content"]


async def test_the_main_documents_have_exactly_the_fields_that_are_described(server, alice):
    await alice.start("hold")
    id = await alice.start(deadline="1h")
    document = await alice.read("/v1/openapi.json")
    mission = await alice.read(f"/v1/missions/{id}")
    for shape, answer in {
        "Mission": mission,
        "Node": mission["nodes"][0],
        "News": await alice.read(f"/v1/missions/{id}/watch"),
        "Summary": (await alice.read("/v1/missions"))[0],
        "Events": await alice.read(f"/v1/missions/{id}/events"),
        "Progress": await alice.read("/v1/summary"),
        "Load": await alice.read("/v1/load"),
        "Me": await alice.read("/v1/me"),
        "Problem": (await alice.get("/v1/missions/none")).json(),
    }.items():
        schema = document["components"]["schemas"][shape]
        assert answer.keys() == schema["properties"].keys(), shape
        jsonschema.validate(answer, schema | {"components": document["components"]})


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
