"""What a sandboxed command can see and change, toolchains included."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from attrs import evolve

import support
from nh.adapters.sandbox.toolchains import find_toolchains
from nh.adapters.sandbox.variables import toolchain_variables
from nh.domain.failures import Trouble
from support.checkouts import make_shell, output_of
from support.needs import needs_sandbox
from support.repos import make_repo, write, write_program

pytestmark = needs_sandbox


def shell_for_user(tmp_path, *on_path, hidden=(), **variables):
    """For a user whose home is `tmp_path/me`."""
    home = tmp_path / "me"
    caller = {"HOME": str(home), "PATH": os.pathsep.join([*map(str, on_path), os.defpath]), **variables}
    return make_shell(tmp_path, home, *hidden, toolchains=find_toolchains(caller))


async def readable(shell, folder):
    """The files under `folder` that hold anything, as a command sees them."""
    listing = await output_of(shell, f"grep -rls . {folder}; true")
    return sorted(os.path.relpath(line, folder) for line in listing.splitlines())


async def test_none_of_the_users_files_is_visible(tmp_path):
    write(tmp_path, {"me/.ssh/id": "x", "nh/.env": "x", "elsewhere/notes": "x"})
    assert await readable(shell_for_user(tmp_path, hidden=[tmp_path / "nh"]), tmp_path) == []


async def test_a_hidden_folder_inside_a_system_folder_is_empty(tmp_path):
    data = Path("/usr/share")
    shell = make_shell(tmp_path, data)
    assert any(data.iterdir())
    assert await output_of(shell, f"ls -A {data}") == ""


async def test_writes_outside_the_checkout_never_land(tmp_path):
    write_program(tmp_path / "me/bin/tool", "true")
    write(tmp_path, {"shown/a": "a"})
    shell = evolve(shell_for_user(tmp_path, tmp_path / "me/bin"), reads=(tmp_path / "shown",))
    await shell.run(f"cd {tmp_path}; touch me/bin/new me/new shown/new new", timeout_s=20)
    assert [path for path in tmp_path.rglob("new") if not path.is_relative_to(shell.folder)] == []
    assert await output_of(shell, "for folder in / /usr /etc; do [ -w $folder ] && echo $folder; done; true") == ""


async def test_a_read_only_tree_still_has_a_tmp(tmp_path):
    shell = evolve(make_shell(tmp_path), writable=False)
    assert "Read-only file system" in (await shell.run("touch a", timeout_s=20)).stdout.text
    assert (await shell.run("touch /tmp/a ~/a", timeout_s=20)).ok


async def test_a_program_that_ignores_the_home_variable_finds_the_same_home(tmp_path):
    assert await output_of(make_shell(tmp_path), "getent passwd $UID | cut -d: -f6") == "/home/nh"


async def test_the_daemon_is_not_among_its_processes(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "made-up-value")
    seen = await output_of(make_shell(tmp_path), "cat /proc/[0-9]*/environ; grep CapEff /proc/self/status")
    assert "made-up-value" not in seen
    assert seen.endswith("0000000000000000")


async def test_without_bubblewrap_the_message_says_how_to_get_it(tmp_path, monkeypatch):
    shell = make_shell(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Trouble, match=r"install bubblewrap.*sandbox.mode: off"):
        await shell.prove()


async def test_toolchains_in_the_home_are_shown_without_the_credentials_beside_them(tmp_path):
    shown = [
        *(".cargo/bin/cargo", ".local/bin/tool", ".local/lib/python3/site-packages/a.py"),
        *(".nvm/versions/node/v20/bin/node", ".nvm/versions/node/v20/lib/node_modules/npm/cli.js"),
        *(".pyenv/shims/python", ".pyenv/versions/3/bin/python", ".rustup/settings.toml"),
        *("certificates/company.pem", "jdk/bin/java", "jdk/conf/security", "jdk/lib/jvm.cfg"),
    ]
    secret = [
        *(".cargo/credentials.toml", ".local/share/keyrings/a", ".nvm/versions/node/v20/etc/npmrc", ".npmrc"),
        *(".pyenv/.netrc", "certificates/company.key"),
    ]
    home = tmp_path / "me"
    write(home, dict.fromkeys([*shown, *secret], "x"))
    on_path = (".cargo/bin", ".local/bin", ".nvm/versions/node/v20/bin", ".pyenv/shims", "jdk/bin")
    bundle = str(home / "certificates/company.pem")
    shell = shell_for_user(tmp_path, *(home / entry for entry in on_path), SSL_CERT_FILE=bundle)
    assert await readable(shell, home) == shown
    assert await output_of(shell, "echo $RUSTUP_HOME $SSL_CERT_FILE") == f"{home}/.rustup {bundle}"


async def test_a_variable_or_link_cannot_show_all_of_the_home(tmp_path):
    home = tmp_path / "me"
    write(home, {"notes": "x", "shims/tool": "x"})
    (tmp_path / "link").symlink_to(home)
    shell = shell_for_user(tmp_path, home, tmp_path, tmp_path / "link", home / "shims", JAVA_HOME=str(home))
    assert await readable(shell, tmp_path) == ["me/shims/tool"]


async def test_of_the_users_checkout_only_a_venv_is_shown(tmp_path):
    checkout = make_repo(tmp_path / "checkout", {"bin/tool": "x", "lib/code.py": "x"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", checkout / ".venv"], check=True)
    write(checkout, {".venv/pip.conf": "x"})
    shell = shell_for_user(tmp_path, checkout / "bin", checkout / ".venv/bin", hidden=[checkout])
    assert await output_of(shell, "python -c 'import sqlite3, sys; print(sys.prefix)'") == str(checkout / ".venv")
    assert [path for path in await readable(shell, checkout) if not path.startswith(".venv/bin/")] == [
        ".venv/pyvenv.cfg"
    ]


async def test_a_program_that_is_a_chain_of_links_runs_with_its_installation(tmp_path):
    home = tmp_path / "me"
    write_program(home / "tools/one/bin/tool", f"cat {home}/tools/one/lib/greeting")
    write(home, {"tools/one/lib/greeting": "hello", "links/private": "x", "bin/other": "x"})
    (home / "links/tool").symlink_to(home / "tools/one/bin/tool")
    (home / "bin/tool").symlink_to("../links/tool")
    shell = shell_for_user(tmp_path, home / "bin")
    assert await output_of(shell, "tool") == "hello"
    assert "links/private" not in await readable(shell, home)


def test_a_registrys_address_is_passed_on_without_its_login():
    caller = {"PIP_INDEX_URL": "https://me:pw@example.test/simple", "NPM_TOKEN": "x", "JAVA_HOME": ""}
    assert toolchain_variables(caller) == {"PIP_INDEX_URL": "https://example.test/simple"}


ON_A_MACHINE_WITH_A_WORKSPACE = """
import pathlib, trio
from nh.gates.citations import check_citations
from nh.gates.review import Remark, Severity
from support.checkouts import checkouts_of, output_at
from support.repos import make_repo

checkouts = checkouts_of(make_repo(pathlib.Path("/workspace/repo"), {"a.py": "x"}))
command = "git log >/dev/null && [ ! -e /workspace/repo/a.py ] && ls $PWD/*"
cited = trio.run(output_at, checkouts, checkouts.base, command)
remark = Remark(passed=False, severity=Severity.MAJOR, evidence="", file=cited)
print(cited, remark.path, *check_citations({"a.py": b"x"}.get, f"See {cited}:1.").values())
"""


def test_on_a_machine_with_its_own_workspace_folder_the_tree_moves_and_citations_follow(tmp_path):
    folders = [entry for entry in Path("/").iterdir() if entry.is_dir() and entry.name != "workspace"]
    machine = ["bwrap", *(word for folder in folders for word in ("--dev-bind", folder, folder))]
    argv = [*machine, "--bind", tmp_path, "/workspace", sys.executable, "-c", ON_A_MACHINE_WITH_A_WORKSPACE]
    printed = subprocess.check_output(argv, cwd=Path(support.__file__).parents[1], text=True)
    assert printed == "/nh/workspace/a.py a.py True\n"
