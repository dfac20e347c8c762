"""The service among what a site runs around it: PostgreSQL's roles, settings and standbys, PgBouncer, and nginx."""

import re
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urljoin

import httpx
import psycopg
import pytest

pytestmark = pytest.mark.system

KEY = "a-key-for-the-tests"
REVIEW = {"user": "zoe", "item": "hotel-7", "overall": 4}
PGBOUNCER = """
[databases]
* = host=127.0.0.1 port={port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = PORT
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 1
"""
NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:PORT ssl; ssl_certificate site.pem; ssl_certificate_key site.pem;
        location {path}/ {{ proxy_pass http://127.0.0.1:{port}{passed_as}; {host} }}
    }}
}}
"""


def total(client, user):
    return client.get("/ratings", params={"user": user}).raise_for_status().json()["total"]


def write_through_two_servers(start, url):
    clients = [start("bias", url) for _ in range(2)]

    def put(at):
        return clients[at % 2].put("/ratings", json={"ratings": [REVIEW | {"item": f"hotel-{at}"}]}).status_code

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(put, range(60))) == {200}
    assert [total(client, "zoe") for client in clients] == [60, 60]


def test_pgbouncer_in_transaction_mode_fails_no_write_and_hands_on_nothing(start, postgres, proxy):
    files = {"pgbouncer.ini": PGBOUNCER.format(port=postgres.port), "users": f'"tester" "{postgres.password}"'}
    port = proxy("pgbouncer", ["pgbouncer.ini"], files)
    url = postgres.new_database(synchronous_commit="off").replace(f":{postgres.port}/", f":{port}/")
    write_through_two_servers(start, url)
    with psycopg.connect(url) as other:  # the pool has one session, so this is the one that the servers used
        left = "SELECT name FROM pg_settings WHERE source = 'session' UNION SELECT name FROM pg_prepared_statements"
        assert set(other.execute(left).fetchall()) <= {("client_encoding",)}  # which PgBouncer sets for each client


@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
def test_a_stricter_default_isolation_fails_no_write(start, postgres, level):
    write_through_two_servers(start, postgres.new_database(default_transaction_isolation=level))


@pytest.mark.parametrize(("default", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
def test_commits_are_made_durable_and_never_less_so(start, postgres, default, used):
    with start("bias", postgres.new_database(synchronous_commit=default)).live.store.database.writing() as connection:
        assert connection.exec_driver_sql("SHOW synchronous_commit").scalar() == used


def follows_and_backs_up(start, cli, model_file, folder, wait_until, writer, url):
    reader = start("bias", url, read_only=True)
    writer.put("/ratings", json={"ratings": [REVIEW]}).raise_for_status()
    writer.delete("/users?user=ann").raise_for_status()
    wait_until(lambda: (total(reader, "zoe"), total(reader, "ann")) == (1, 0))
    assert reader.get("/readyz").status_code == 200
    assert "1 stored review(s)" in cli("backup", model_file("bias"), "-o", folder, "--store", url).err


def test_a_reader_needs_no_right_but_select(start, cli, model_file, tmp_path, wait_until, postgres):
    writer = start("bias", url := postgres.new_database())
    with psycopg.connect(url) as owner:
        owner.execute(f"CREATE ROLE reader LOGIN PASSWORD '{postgres.password}'")
        owner.execute("GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader")
    follows_and_backs_up(start, cli, model_file, tmp_path, wait_until, writer, url.replace("tester:", "reader:"))


def test_a_reader_follows_a_standby(start, cli, model_file, tmp_path, wait_until, postgres, request):
    writer = start("bias", url := postgres.new_database())
    standby = url.replace(f":{postgres.port}/", f":{request.getfixturevalue('standby').port}/")
    follows_and_backs_up(start, cli, model_file, tmp_path, wait_until, writer, standby)


@pytest.fixture(scope="module")
def certificate():
    """With its key."""
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout - -subj /CN=site -addext subjectAltName=IP:127.0.0.1"
    return subprocess.run(command.split(), capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    ("path", "passed_as", "host"),
    [("", "", "proxy_set_header Host $host;"), ("/recs", "", ""), ("/recs", "/", "proxy_set_header Host $host;")],
    ids=["at the root", "path kept", "path taken off"],
)
def test_behind_nginx_with_tls_on_another_port(
    spawn, proxy, free_port, model_file, certificate, tmp_path, path, passed_as, host
):
    settings = NGINX.format(path=path, port=free_port, passed_as=passed_as, host=host)
    files = {"nginx.conf": settings, "site.pem": certificate}
    origin = f"https://127.0.0.1:{proxy('nginx', ['-p', '.', '-c', 'nginx.conf', '-e', 'stderr'], files)}"
    options = "--store", tmp_path / "store.sqlite", "--public-url", origin + path, "--port", free_port
    spawn("serve", model_file("bias"), *options, MULTICRIT_API_KEY=KEY)
    trust = ssl.create_default_context(cadata=certificate[certificate.index("-----BEGIN CERTIFICATE") :])
    headers = {"Authorization": f"Bearer {KEY}", "Origin": origin}
    with httpx.Client(base_url=origin + path, headers=headers, verify=trust, trust_env=False, timeout=120) as client:
        assert client.put("/ratings", json={"ratings": [REVIEW]}).status_code == 200
        assert client.post("/recommend", json={"user": "zoe"}).status_code == 200
        assert client.post("/refit", headers={"Origin": "https://127.0.0.1:1"}).status_code == 403
        assert client.get("/model/").next_request.url == f"{origin}{path}/model"
        assert client.get("/openapi.json").json().get("servers", [{"url": ""}]) == [{"url": path}]
        for page in map(client.get, ("/", "/docs")):
            links = re.findall(r"""(?:src=|href=|url: )["']([^"'#][^"']*)""", page.text)
            assert len(links) >= 3
            for link in (urljoin(str(page.url), link) for link in links):
                assert (link.startswith(f"{origin}{path}/"), client.get(link).status_code) == (True, 200), link
