"""Onboarding, and what must be true of a repository before a model is paid."""

from support.messages_server import EDIT, FINISH, WRITE_TEST, Hold, call
from support.repos import commit, git, write
from support.world import fingerprint

SECRET = "made-up-4f9aQ7x2-value"
NEEDS_ENV = {
    ".gitignore": "local.env\n",
    "tests/test_env.py": "SETTINGS = open('local.env').read()\n\n\ndef test_mode():\n    assert 'MODE=x' in SETTINGS\n",
}


def test_a_missing_file_stops_the_task_unpaid_and_once_declared_its_secret_stays_in(world):
    commit(world.repo, NEEDS_ENV)
    write(world.repo, {"local.env": f"MODE=x\nSERVICE={SECRET}\n"})
    task = world.add(code=3)
    assert "local.env" in str(task["blocker"])
    assert world.model.requests == []

    commit(world.repo, {".no_human.yml": "copy_files: [local.env]", "local.env": None})
    write(world.repo, {"local.env": f"MODE=x\nSERVICE={SECRET}\n"})
    leak = call("bash", command="cat local.env | tee notes.txt")
    world.model.script(coder=[WRITE_TEST, EDIT, leak, FINISH, call("bash", command="rm notes.txt"), FINISH])
    task = world.json("task", "retry", task["id"])

    assert (task["status"], task["attempts"]) == ("awaiting_approval", 2)
    assert any("SERVICE=[redacted]" in request.text for request in world.model.requests)
    assert not any(SECRET in request.text for request in world.model.requests)
    assert git(world.repo, "diff", "--name-only", "main", task["branch"]).split() == ["stats.py", "tests/test_empty.py"]
    assert "never onboarded" in task["pr_body"]


def test_a_slow_suite_with_no_passing_test_stops_the_task_while_it_plans(world):
    commit(world.repo, {"tests/test_stats.py": "import time\n\n\ndef test_red():\n    assert time.sleep(2)\n"})
    world.model.script(planner=[Hold()])
    task = world.add(code=3)
    assert "no passing test" in str(task["blocker"])
    assert (task["attempts"], world.model.of("coder")) == (0, [])


def test_what_a_model_proposes_counts_only_once_proved_and_confirmed_and_the_repos_own_file_wins(world):
    commit(world.repo, {"pyproject.toml": None, "tests/test_stats.py": None, "verify": "echo ours; exit 0"})
    before = fingerprint(world.repo)
    world.model.script(investigator=[call("finish", summary="test_cmd: `sh verify`")])
    assert not world.json("onboard", "--test", "absent-runner", "--confirm", code=1)["confirmed"]

    assert world.json("onboard", "--agent")["trials"][1]["commands"] == ["`sh verify`"]
    assert "bash" not in {tool["name"] for tool in world.model.requests[0].body["tools"]}
    assert "NOT RUN" in world.nh("test", code=2).stderr

    assert world.json("onboard", "--confirm")["confirmed"]
    assert "sh verify" in world.nh("test").stdout
    assert fingerprint(world.repo) == before

    commit(world.repo, {".no_human.yml": "test_cmd: echo theirs; exit 1"})
    assert "theirs" in world.nh("test", code=1).stdout


def test_a_command_that_was_only_tried_is_not_kept_by_a_later_confirm(world):
    world.json("onboard", "--test", "true")
    assert "pytest" in world.json("onboard", "--confirm")["trials"][1]["commands"][0]


def test_a_script_that_dies_at_once_stops_the_task_unpaid_and_a_retry_goes_on(world):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 9\n"
    large = {".lfsconfig": "[lfs]\nfetchexclude = data/**\n", ".gitattributes": "*.bin filter=lfs\n"}
    script = {".no_human.yml": "test_cmd: python runtests.py", "runtests.py": "exit('no absent_package')"}
    commit(world.repo, {**script, **large, "data/a.bin": pointer})
    assert not world.json("onboard", code=1)["healthy"]
    task = world.add(code=3)
    assert "absent_package" in str(task["blocker"])
    assert world.model.requests == []

    task = world.json("task", "retry", task["id"])
    assert task["status"] == "awaiting_approval"
    assert "left as pointers: data/a.bin" in task["pr_body"]
