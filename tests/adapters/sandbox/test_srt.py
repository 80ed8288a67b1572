"""The macOS sandbox, as far as Linux can show it."""

import os
from functools import partial

import pytest
import trio
from attrs import evolve

from nh.adapters.config.settings import GitSettings, SandboxProgram
from nh.adapters.sandbox.network import Network
from nh.adapters.sandbox.toolchains import find_toolchains
from nh.adapters.workspace import Workspace
from nh.domain.failures import Trouble
from support.checkouts import checkouts_of, make_shell, output_of
from support.needs import needs, needs_sandbox
from support.processes import unique_sleep, wait_until_running
from support.repos import STATS, git, make_repo, write, write_program

pytestmark = [pytest.mark.toolchains, needs_sandbox, needs("srt", "socat", "rg", "curl")]

srt_shell = partial(make_shell, program=SandboxProgram.SRT)


async def test_a_command_works_in_its_own_folders_and_sees_none_of_the_users(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "secret")
    home = tmp_path / "me"
    write(home, {".ssh/id": "secret", "jdk/lib/jvm.cfg": "shown", "jdk/.netrc": "secret"})
    write_program(home / "jdk/bin/tool", "echo ran")
    toolchains = find_toolchains({"HOME": str(home), "PATH": f"{home}/jdk/bin:{os.defpath}"})
    shell = srt_shell(home / "nh", home, toolchains=toolchains)
    write(shell.folder, {"private/index": "secret", "tree/sub/a": ""})
    script = (
        f"tool; cat; grep -rs secret {home}; env; touch here ~/home $TMPDIR/tmp {tmp_path}/new {home}/jdk/new; ls -A .."
    )
    output = (await shell.run(script, cwd="sub", stdin=b"input\n", timeout_s=60)).stdout.text
    assert output.startswith("ran\ninput\n")
    assert "secret" not in output
    assert output.endswith("\nsub\n")
    assert all(path.exists() for path in (shell.tree / "sub/here", shell.home / "home", shell.tmp / "tmp"))
    assert list(tmp_path.rglob("new")) == []
    assert not (await evolve(shell, writable=False).run("touch b && echo", timeout_s=60)).ok


async def test_the_only_way_out_is_our_proxy(tmp_path, nursery, monkeypatch):
    monkeypatch.setenv("http_proxy", "")

    async def answer(stream):
        await stream.receive_some()
        await stream.send_all(b"HTTP/1.0 200 OK\r\n\r\nhello ")

    (listener,) = await nursery.start(partial(trio.serve_tcp, answer, 0, host="127.0.0.1"))
    port = listener.socket.getsockname()[1]
    shell = evolve(srt_shell(tmp_path), network=Network(("localhost",), accepts_address=lambda _: True))
    script = f"curl -s localhost:{port}; echo $?; curl -s --noproxy '' localhost:{port} 127.0.0.1:{port}"
    assert (await output_of(shell, script)).startswith(f"7\nhello nh: the sandbox refused 127.0.0.1:{port}")


async def test_no_process_outlives_a_cancelled_command(tmp_path):
    sleep = unique_sleep()
    async with trio.open_nursery() as nursery:
        nursery.start_soon(partial(srt_shell(tmp_path).run, f"setsid {sleep} & {sleep}", timeout_s=60))
        await wait_until_running(sleep, 2)
        nursery.cancel_scope.cancel()
    await wait_until_running(sleep, 0)


async def test_the_coders_work_is_saved_and_its_tests_run_in_a_clean_checkout(tmp_path):
    repo = tmp_path / "ours"
    git(tmp_path, "clone", "--quiet", "--bare", make_repo(tmp_path / "repo", STATS), repo)
    checkouts = checkouts_of(repo, program=SandboxProgram.SRT, hidden=(tmp_path,))
    await checkouts.prepare()
    workspace = Workspace(checkouts=checkouts, folder=tmp_path / "coder", identity=GitSettings())
    await output_of(await workspace.open(), "echo '# more' >> stats.py && git commit -qam more")
    saved = await workspace.checkpoint()
    assert git(repo, "diff", "--name-only", "HEAD", saved.commit) == "stats.py"
    async with checkouts.clean(saved.commit) as shell:
        assert "1 passed" in await output_of(shell, "python -m pytest -q")


async def test_a_python_project_is_installed_in_the_coders_folder_and_can_gain_a_dependency(tmp_path):
    repo = make_repo(tmp_path / "repo", {"a.py": "", "requirements.txt": "six\n"})
    checkouts = checkouts_of(repo, program=SandboxProgram.SRT)
    shell = await Workspace(checkouts=checkouts, folder=tmp_path / "coder", identity=GitSettings()).open()
    found = await output_of(shell, "pip install --quiet idna && python -c 'import idna, six; print(idna.__file__)'")
    assert found.startswith(f"{shell.tree}/.venv/")


async def test_what_it_cannot_do_or_lacks_is_said(tmp_path, monkeypatch):
    with pytest.raises(Trouble, match=r"sandbox\.open_loopback"):
        await srt_shell(tmp_path / "a", allow_ports=(5432,)).prove()
    shell = srt_shell(tmp_path / "b")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Trouble, match="install srt"):
        await shell.prove()


def test_a_task_goes_from_ticket_to_branch_through_a_hook(world):
    world.configure(sandbox={"program": "srt"})
    world.env["PATH"] += os.pathsep + os.environ["PATH"]
    write_program(world.repo / ".git/hooks/pre-commit", f"cat {world.home.env} > seen.txt; git add seen.txt")
    task = world.add()
    assert task["status"] == "awaiting_approval"
    assert git(world.repo, "show", f"{task['branch']}:seen.txt") == ""
