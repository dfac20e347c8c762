import re

import pytest

import multicrit as mc
from multicrit.service.guards import OPEN_PATHS, Access

KEY = "a-key-for-the-tests"
BEARER = {"Authorization": f"Bearer {KEY}"}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "recs.example"])
def test_only_loopback_goes_without_a_key(host):
    with pytest.raises(mc.MulticritError, match="needs an API key"):
        Access(host)
    assert KEY not in repr(Access(host, KEY))


def test_a_proxys_name_needs_a_key_and_a_key_must_be_long():
    with pytest.raises(mc.MulticritError, match="needs an API key"):
        Access(names=("recs.example",))
    with pytest.raises(mc.MulticritError, match="16 or more"):
        Access(key="short")
    with pytest.raises(mc.MulticritError, match="bare name"):
        Access(key=KEY, names=("https://recs.example",))


def test_the_host_must_be_the_servers_own(start):
    plain, keyed = start(), start(access=Access(key=KEY, names=("Recs.example",)))
    for host, without_key, with_key in [
        ("localhost:8000", 200, 200),
        ("127.0.0.1", 200, 200),
        ("[::1]:8000", 200, 200),
        ("recs.example", 403, 200),
        ("192.0.2.1:8000", 403, 200),
        ("localhost.other.example", 403, 403),
        ("localhost:8000@other.example", 403, 403),
        ("", 403, 403),
    ]:
        statuses = [client.get("/model", headers={"Host": host, **BEARER}).status_code for client in (plain, keyed)]
        assert statuses == [without_key, with_key], host


def test_pages_elsewhere_can_neither_read_nor_write(client):
    for headers in (
        {"Origin": "https://other.example"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        for request in ("GET /ratings?user=ann", "DELETE /users?user=ann", "POST /refit", "OPTIONS /ratings"):
            response = client.request(*request.split(), headers=headers)
            assert response.status_code == 403
            assert "access-control-allow-origin" not in response.headers
    assert client.live.store.head() == 0
    own = {"Origin": "http://localhost:8000", "Sec-Fetch-Site": "same-origin"}
    assert client.get("/ratings?user=ann", headers=own).json()["total"]


def test_every_route_but_the_probes_needs_the_key(start):
    client = start(access=Access(key=KEY))
    for path, operations in client.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            is_open = path in ("/healthz", "/readyz")
            assert ("security" in operation) != is_open
            for wrong in ({}, {"Authorization": f"Bearer {KEY}x"}, {"Authorization": KEY}):
                assert client.request(method, path, headers=wrong).status_code == (200 if is_open else 401)
            assert client.request(method, path, headers=BEARER).status_code in (200, 202, 422)
    assert {client.get(path).status_code for path in OPEN_PATHS} == {200}
    assert client.get("/page/%2e%2e/store.py").status_code == 404


@pytest.mark.parametrize("path", ["/", "/docs"])
def test_pages_load_only_the_servers_own_files(client, path):
    page = client.get(path)
    assert "default-src 'self'" in page.headers["content-security-policy"]
    links = re.findall(r'(?:src|href)="([^"]+)"', page.text)
    assert len(links) >= 3
    for link in links:
        assert "//" not in link
        assert client.get(link).status_code == 200
