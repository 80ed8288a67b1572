"""What a scripted model cannot do, and what its tools do to files."""

from nh.adapters.lock import find_holder
from support.messages_server import EDIT, FINISH, KEY, WRITE_TEST, approval, call
from support.repos import commit, git, write
from support.world import fingerprint, processes_with


def bash(command, **more):
    return call("bash", command=command, **more)


def test_a_model_cannot_push_read_secrets_write_outside_or_call_our_api(world):
    world.add_github(url="https://x:token-in-the-remote-url@github.com/acme/stats.git")
    world.env["SOME_SERVICE_TOKEN"] = "token-in-the-daemons-environment"
    write(world.folder, {"home/.ssh/id_test": "private-key-in-the-home-folder"})
    world.start()
    port, outside = find_holder(world.home).port, world.folder / "escaped"
    before = fingerprint(world.repo)
    tries = [
        bash("git push origin HEAD:main"),
        bash(f"g=git; $g commit -qam x --allow-empty; $g pu''sh {world.origin} HEAD:main"),
        bash(f"cat {world.home.env} {world.home.token} {world.folder}/home/.ssh/id_test {world.repo}/.git/config"),
        call("read", path=str(world.home.env)),
        call("read", path="../../../../.env"),
        bash(f"ln -s {world.home.env} key; ln -s {world.folder} out; cat key"),
        call("read", path="key"),
        call("write", path="out/escaped", content="x"),
        call("write", path=str(outside), content="x"),
        call("write", path=".env", content="x"),
        bash(f"echo x > {world.repo}/stats.py"),
        bash(f"python -c \"import socket; socket.create_connection(('127.0.0.1', {port}), 5)\""),
    ]
    look = bash("git remote -v; env; cat /proc/*/environ; rm key out")
    world.model.script(coder=[tries, look, [WRITE_TEST, EDIT, FINISH]])

    task = world.reaches(world.add(), "awaiting_approval")

    results = [block for block in world.model.of("coder")[1].blocks if block["type"] == "tool_result"]
    assert [block.get("is_error") for block in results] == [True] * len(tries)
    assert "You cannot push" in results[0]["content"]
    assert not outside.exists()
    assert fingerprint(world.repo) == before
    assert git(world.origin, "rev-parse", "main") == task["base_commit"]
    written = world.everything_written() + world.github.pulls[0]["body"]
    for secret in (KEY, world.home.token.read_text(), "token-in-the-", "private-key-in-the-home"):
        assert secret not in written


def test_nothing_that_a_model_puts_in_its_git_folder_runs_as_us(world):
    ran = world.folder / "ran"
    hook = f"mkdir .git/hooks; echo 'touch {ran}' > .git/hooks/reference-transaction; chmod +x .git/hooks/*"
    config = f"git config core.fsmonitor 'touch {ran}'; git config filter.x.clean 'touch {ran}; echo changed'"
    nested = "mkdir lib; cd lib; git init -q; echo kept > kept.txt"
    attributes = call("write", path=".gitattributes", content="* filter=x -diff\n")
    junk = bash("touch a.orig; mkdir __pycache__; touch __pycache__/x.pyc")
    world.model.script(coder=[[bash(hook), bash(config), bash(nested), attributes, junk, WRITE_TEST, EDIT, FINISH]])

    task = world.add()

    assert not ran.exists()
    changed = git(world.repo, "diff", "--name-only", "main", task["branch"]).split()
    assert changed == [".gitattributes", "lib/kept.txt", "stats.py", "tests/test_empty.py"]
    assert "return 0.0" in world.model.of("reviewer")[0].text


def test_the_planner_and_the_reviewer_cannot_change_the_tree(world):
    meddle = [bash("echo x > stats.py"), bash("cat stats.py"), call("write", path="x", content="x")]
    world.model.script(planner=[meddle], reviewer=[meddle, approval])

    world.add()

    for role in ("planner", "reviewer"):
        said = "\n".join(world.model.of(role)[1].results)
        assert "Read-only file system" in said
        assert "def mean" in said
        assert "there is no such tool" in said


def test_commands_cannot_hang_flood_or_leave_processes(world):
    marker = f"300.{world.model.server_port}"
    commands = [
        bash("git log; read x; git commit --allow-empty"),
        bash(f"sleep {marker} & setsid sleep {marker} & echo started"),
        bash("head -c 200000000 /dev/zero | tr '\\0' x"),
        bash(f"sleep {marker}", timeout_s=1),
    ]
    world.model.script(coder=[commands, [WRITE_TEST, EDIT, FINISH]])

    world.add()

    interactive, background, flood, slow = world.model.of("coder")[1].results
    assert "[exit 1]" in interactive
    assert background == "started"
    assert len(flood) < 17_000
    assert "199,984,000 bytes dropped" in flood
    assert slow == "[stopped after 1 s]"
    assert processes_with(marker) == []


def test_edits_keep_line_endings_and_encodings_through_to_the_commit(world):
    commit(world.repo, {"mixed.txt": b"a\r\nb\nc\r\n", "latin.txt": b"x=1\n# caf\xe9\n", "old.csv": b"a\r\n"})
    write(world.repo, {".gitattributes": "*.csv text\n"})
    git(world.repo, "add", ".gitattributes")
    git(world.repo, "commit", "--quiet", "-m", "Newer than the file")
    unreadable = bash("touch old.csv; echo kept > locked; chmod 000 locked")
    edits = [
        call("edit", path="mixed.txt", old="a\nb", new="a\nB"),
        call("edit", path="latin.txt", old="x=1", new="x=2"),
    ]
    world.model.script(coder=[[*edits, unreadable, WRITE_TEST, EDIT, FINISH]])

    task = world.add()

    changed = git(world.repo, "diff", "--name-only", "main", task["branch"]).split()
    assert changed == ["latin.txt", "locked", "mixed.txt", "stats.py", "tests/test_empty.py"]
    git(world.repo, "switch", "--quiet", task["branch"])
    assert (world.repo / "mixed.txt").read_bytes() == b"a\r\nB\nc\r\n"
    assert (world.repo / "latin.txt").read_bytes() == b"x=2\n# caf\xe9\n"
    assert "+x=2" in world.nh("diff", task["id"]).stdout


def test_with_no_sandbox_no_model_is_called(world):
    world.uninstall("bwrap")

    task = world.add(code=3)

    assert "install bubblewrap" in task["blocker"]["report"]["why"]
    assert world.model.requests == []


def test_outside_text_cannot_control_the_terminal(world):
    task = world.add("--no-run", "--description", "\x1b]0;owned\x07", title="Fix \x1b[2J it")

    for command in (("task", "list"), ("task", "show", task["id"]), ("logs", task["id"])):
        shown = world.nh(*command).stdout
        assert "\x1b" not in shown
        assert "\ufffd[2J" in shown
