"""Private registries and company certificates. The registry is the test's own, on loopback."""

import base64
import io
import json
import ssl
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trio
import trustme
from attrs import evolve

from nh.adapters.config.loading import load_settings
from nh.adapters.config.settings import Registry
from nh.adapters.home import Home
from nh.adapters.sandbox.network import Network
from nh.adapters.sandbox.registries import Registries
from nh.adapters.sandbox.splice import splice
from nh.domain.failures import Trouble
from support.checkouts import make_shell, output_of
from support.needs import needs, needs_sandbox
from support.repos import write

pytestmark = [needs_sandbox, needs("curl")]

SECRET = "made-up-registry-password"
LOGINS = (f"Bearer {SECRET}", f"Basic {base64.b64encode(f'me:{SECRET}'.encode()).decode()}")
CURL = "curl --silent --show-error"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.command, self.path, self.headers))
        allowed = self.headers["Authorization"] in LOGINS
        body = self.server.files.get(self.path) if allowed else b"who are you"
        self.send_response(401 if not allowed else 404 if body is None else 200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body or b"")))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body or b"")

    do_PUT = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def registry(tmp_path, monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.setenv(name, "")
    company, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    company.issue_cert("localhost").configure_cert(context)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.origin, server.seen, server.files = f"https://localhost:{server.server_port}", [], {"/team/a": b"hello"}
        server.authority = tmp_path / "company.pem"
        server.authority.write_bytes(company.cert_pem.bytes() + company.private_key_pem.bytes())
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def shell_for(tmp_path, registry, *, user=None, secret=SECRET, **sandbox):
    listed = Registry(url=f"{registry.origin}/team", login="TEAM_TOKEN", user=user)
    usual = {
        "registries": Registries((listed,), {"TEAM_TOKEN": secret}.get),
        "certificates": (str(registry.authority),),
    }
    # The registry stands for another machine, so it is reached through the proxy.
    outside = {"network": Network(accepts_address=lambda _: True), "env": {"NO_PROXY": "", "no_proxy": ""}}
    return evolve(make_shell(tmp_path, **usual | sandbox), **outside)


@pytest.mark.parametrize("user", [None, "me"])
async def test_a_download_gets_the_login_and_the_command_does_not(tmp_path, registry, user):
    shell = shell_for(tmp_path, registry, user=user)
    script = f'{CURL} -v -H "Authorization: Bearer $TEAM_TOKEN" {registry.origin}/team/a; env; cat "$SSL_CERT_FILE"'
    output = await output_of(shell, script)
    assert "hello" in output
    assert not any(secret in output for secret in (SECRET, *LOGINS, "PRIVATE KEY"))
    assert registry.seen[0][2].get_all("Authorization") == [LOGINS[bool(user)]]


async def test_the_login_is_for_downloads_from_the_listed_path_only(tmp_path, registry):
    requests = ("-X PUT {}/team/a", "{}/teams/a", "--path-as-is {}/team/../a", "{}/team/%2e%2e/a")
    script = "; ".join(f"{CURL} {request.format(registry.origin)}" for request in requests)
    assert await output_of(shell_for(tmp_path, registry), script) == "who are you" * len(requests)


async def test_a_download_cannot_choose_another_site_or_method(tmp_path, registry):
    options = "-H 'Host: other.test' -H 'X-HTTP-Method-Override: PUT'"
    assert await output_of(shell_for(tmp_path, registry), f"{CURL} {options} {registry.origin}/team/a") == "hello"
    headers = registry.seen[0][2]
    assert (headers.get_all("Host"), headers["X-HTTP-Method-Override"]) == ([f"localhost:{registry.server_port}"], None)


@pytest.mark.parametrize(
    ("lacking", "advice"), [({"secret": None}, "put TEAM_TOKEN in"), ({"certificates": ()}, "to sandbox.certificates")]
)
async def test_what_is_missing_is_named_and_no_login_is_sent(tmp_path, registry, lacking, advice):
    assert advice in await output_of(
        shell_for(tmp_path, registry, **lacking), f"{CURL} {registry.origin}/team/a >&-; :"
    )
    assert registry.seen == []


async def test_a_companys_certificate_is_trusted_without_a_login_too(tmp_path, registry):
    shell = shell_for(tmp_path, registry, registries=Registries(), allow_hosts=("localhost",))
    assert await output_of(shell, f"{CURL} {registry.origin}/team/a") == "who are you"
    with pytest.raises(Trouble, match=r"No such file.*sandbox.certificates"):
        await evolve(shell, sandbox=evolve(shell.sandbox, certificates=(str(tmp_path / "none"),))).prove()


async def test_a_registry_is_reached_through_the_daemons_own_proxy(tmp_path, registry, nursery, monkeypatch):
    heads = []

    async def tunnel(client):
        heads.append(await client.receive_some())
        await splice(
            client, await trio.open_tcp_stream("127.0.0.1", registry.server_port), b"", b"HTTP/1.1 200\r\n\r\n"
        )

    (listener,) = await nursery.start(lambda **status: trio.serve_tcp(tunnel, 0, host="127.0.0.1", **status))
    monkeypatch.setenv("https_proxy", f"127.0.0.1:{listener.socket.getsockname()[1]}")
    assert await output_of(shell_for(tmp_path, registry), f"{CURL} {registry.origin}/team/a") == "hello"
    assert heads[0].startswith(f"CONNECT localhost:{registry.server_port} ".encode())


@pytest.mark.parametrize("entry", ["url: 'https://me:pw@a.test', login: A", "url: 'https://a.test', login: hunter2"])
def test_a_login_written_into_the_settings_is_refused_and_not_repeated(tmp_path, entry):
    home = Home(tmp_path)
    home.config.write_text(f"sandbox: {{registries: [{{{entry}}}]}}")
    with pytest.raises(Trouble, match=r"sandbox\.registries") as raised:
        load_settings(home, print)
    assert not any(secret in str(raised.value) for secret in (":pw", "hunter2"))


@pytest.mark.toolchains
async def test_pip_adds_a_private_dependency(tmp_path, registry):
    wheel, name = io.BytesIO(), "inhouse-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("inhouse.py", "print('private')")
        archive.writestr("inhouse-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: inhouse\nVersion: 1\n")
        archive.writestr("inhouse-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("inhouse-1.dist-info/RECORD", "")
    registry.files = {"/team/inhouse/": f'<a href="../{name}">{name}</a>'.encode(), f"/team/{name}": wheel.getvalue()}
    script = f"pip install --index-url {registry.origin}/team --target . inhouse >&2 && python -m inhouse"
    assert (await output_of(shell_for(tmp_path, registry, user="me"), script)).endswith("private")


@pytest.mark.toolchains
@needs("npm")
async def test_npm_adds_a_private_dependency(tmp_path, registry):
    package, tarball = {"name": "@team/a", "version": "1.0.0"}, io.BytesIO()
    write(tmp_path, {"package/package.json": json.dumps(package), "package/index.js": "console.log('private')"})
    with tarfile.open(fileobj=tarball, mode="w:gz") as archive:
        archive.add(tmp_path / "package", "package")
    versions = {"1.0.0": {**package, "dist": {"tarball": f"{registry.origin}/team/a.tgz"}}}
    listing = json.dumps({**package, "dist-tags": {"latest": "1.0.0"}, "versions": versions})
    registry.files = {"/team/@team%2fa": listing.encode(), "/team/a.tgz": tarball.getvalue()}
    shell, place = shell_for(tmp_path, registry), f"{registry.origin.removeprefix('https:')}/team/"
    write(shell.tree, {".npmrc": f"@team:registry=https:{place}\n{place}:_authToken=${{TEAM_TOKEN}}\n"})
    script = "npm install --no-audit --fetch-retries=0 --no-update-notifier @team/a && node -r @team/a -e 0"
    assert (await output_of(shell, script)).endswith("private")


@pytest.mark.toolchains
@needs("java")
async def test_java_trusts_the_same_certificates(tmp_path, registry):
    shell = shell_for(tmp_path, registry)
    fetch = "System.out.write(new java.net.URL(a[0]).openStream().readAllBytes()); System.out.flush();"
    write(shell.tree, {"A.java": f"class A {{ public static void main(String[] a) throws Exception {{ {fetch} }} }}"})
    script = f"java $MAVEN_OPTS -Dhttp.nonProxyHosts= A.java {registry.origin}/team/a"
    assert (await output_of(shell, script)).endswith("hello")
