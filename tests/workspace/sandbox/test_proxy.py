"""The proxy's rules. Names are looked up in a table of the test's, and nothing leaves loopback."""

import base64
import socket

import pytest

from mission_es import Refusal
from mission_es.domain import access
from mission_es.workspace.sandbox import proxy
from tests.support.sandbox import web_server

NAMES = {
    "index.test": "127.0.0.2",
    "docs.index.test": "198.51.100.7",
    "lan.test": "192.168.7.7",
    "mapped.test": "::ffff:10.0.0.1",
    "link.test": "169.254.7.7",
}


@pytest.fixture
def ask(tmp_path, monkeypatch):
    """Sends one request through a new proxy. Returns the answer, the lookups, and the blocks."""
    lookup, looked_up = socket.getaddrinfo, []

    def getaddrinfo(name, *arguments, **options):
        looked_up.append(name)
        if name not in NAMES and not name.startswith("127."):
            raise socket.gaierror(-2, "Name or service not known")
        return lookup(NAMES.get(name, name), *arguments, **options)

    def connect(address, *_):
        assert address[0].startswith("127."), "the proxy went for an address that is not the test's"
        return real_connect(address)

    real_connect = socket.create_connection
    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    monkeypatch.setattr(socket, "create_connection", connect)

    def ask(request, allow=(), trusted=(), upstream=None):
        log = tmp_path / "blocked"
        log.write_text("")
        rules = proxy.Proxy(
            access.hosts(allow), access.hosts(trusted), upstream or {}, [], str(log)
        )
        with (
            socket.create_server(("127.0.0.1", 0)) as listener,
            real_connect(listener.getsockname()) as client,
            listener.accept()[0] as accepted,
        ):
            looked_up.clear()
            client.sendall(f"{request}\r\n\r\n".encode())
            client.shutdown(socket.SHUT_WR)
            rules.handle(accepted)
            return client.recv(65_536).decode(), looked_up, log.read_text().split()

    return ask


def test_a_name_that_is_not_allowed_is_not_even_looked_up(ask):
    answer, looked_up, blocked = ask("CONNECT docs.index.test:443 HTTP/1.1", ["fetch:index.test"])
    assert answer.startswith("HTTP/1.1 403 ") and "fetch:docs.index.test" in answer.split("\r")[0]
    assert (looked_up, blocked) == ([], ["fetch:docs.index.test"])


@pytest.mark.parametrize("name", ["index.test", "lan.test", "mapped.test", "link.test"])
@pytest.mark.parametrize("entry", ["*", "*.test", "{}"])
def test_an_allowed_name_does_not_lead_to_a_private_address(ask, name, entry):
    answer, _, blocked = ask(f"GET http://{name}/ HTTP/1.1", [f"fetch:{entry.format(name)}"])
    assert answer.startswith("HTTP/1.1 403 ")
    assert [host.name for host in access.hosts(blocked)] == [NAMES[name]]


@pytest.mark.parametrize("way", ["allow", "trusted"])
def test_a_private_server_is_reached_by_its_listed_address_or_as_a_provider(ask, tmp_path, way):
    (tmp_path / "page").write_text("the page")
    entries = {"allow": ["fetch:index.test", "fetch:127.0.0.2"], "trusted": ["fetch:index.test"]}
    with web_server(tmp_path, "127.0.0.2") as server:
        request = f"GET http://index.test:{server.server_port}/page HTTP/1.1\r\nHost: other.test"
        answer, _, blocked = ask(request, **{way: entries[way]})
    assert answer.endswith("the page") and blocked == []
    assert server.requests == ["GET /page HTTP/1.1"]


def test_allowed_traffic_goes_on_through_the_owners_proxy_with_its_login(ask):
    with socket.create_server(("127.0.0.1", 0)) as owners:
        heard = []
        proxy.serve(owners, lambda client: heard.append(client.recv(65_536).decode()))
        upstream = {"https": f"http://me:p%40ss@127.0.0.1:{owners.getsockname()[1]}"}
        ask("CONNECT inner.test:443 HTTP/1.1", ["fetch:inner.test"], upstream=upstream)
        assert "403" in ask("CONNECT other.test:443 HTTP/1.1", upstream=upstream)[0]
    [request] = heard
    assert request.startswith("CONNECT inner.test:443 HTTP/1.1\r\n")
    assert base64.b64encode(b"me:p@ss").decode() in request


@pytest.mark.parametrize("line", ["GET / HTTP/1.1", "CONNECT *:443 HTTP/1.1", "nonsense"])
def test_what_is_no_proxy_request_is_refused(ask, line):
    assert ask(line, ["fetch:*"])[0].startswith("HTTP/1.1 400 ")


@pytest.mark.parametrize(
    ("entry", "address", "covered"),
    [
        ("https://docs.example/guide", "docs.example:443", True),
        ("Docs.Example.", "docs.example:80", True),
        ("docs.example", "docs.example.evil.test:443", False),
        ("*.example", "a.b.example:443", True),
        ("*.example", "badexample:443", False),
        ("docs.example:8443", "docs.example:443", False),
        ("http://localhost:3000", "127.0.0.1:3000", True),
        ("localhost", "localhost:5432", False),
        ("*", "localhost:80", False),
    ],
)
def test_what_an_entry_covers(entry, address, covered):
    assert access.host_of(entry).covers(access.host_of(address)) is covered


@pytest.mark.parametrize(
    "entry", ["example.com", "read:relative", "edit:/a/../b", "fetch:a b", None]
)
def test_a_request_that_the_owner_could_misread_is_refused(entry):
    with pytest.raises(Refusal, match="fetch:HOST"):
        access.requested(entry)
