"""From a ticket to a pull request, a pushed branch or a local one, through the installed command."""

from support import fake_github
from support.messages_server import EDIT, FINISH, FIX, WRITE_TEST, Error, approval, call, finding, text
from support.repos import FIXED, commit, git, write
from support.world import CRITERION, TITLE, fingerprint


def test_a_bug_becomes_exactly_one_pull_request_and_the_checkout_is_untouched(world):
    world.add_github()
    write(world.repo, {"stashed.txt": "mine"})
    git(world.repo, "stash", "--include-untracked")
    write(world.repo, {"staged.txt": "staged", "untracked.txt": "untracked", ".gitignore": None})
    git(world.repo, "add", "staged.txt")
    world.model.script(coder=[call("bash", command="touch x; git stash -u; git stash list; git stash drop"), *FIX])
    world.github.lose_replies.append("POST")
    before, base = fingerprint(world.repo), git(world.origin, "rev-parse", "main")

    task = world.add()

    assert (task["status"], task["kind"], task["attempts"]) == ("awaiting_approval", "bugfix", 1)
    assert fingerprint(world.repo) == before
    assert git(world.origin, "rev-parse", "main") == base
    [pull] = world.github.pulls
    assert (pull["title"], pull["head"]["ref"], pull["base"]["ref"]) == (TITLE, f"no-human/{task['id'][:8]}", "main")
    assert (task["pr_url"], task["pr_body"]) == (f"{fake_github.URL}/pull/1", pull["body"])
    assert git(world.origin, "diff", "--name-only", "main", task["branch"]).split() == [
        "stats.py",
        "tests/test_empty.py",
    ]
    assert git(world.origin, "log", "--format=%an %cn %s", f"main..{task['branch']}") == f"nh nh {TITLE}"
    assert {verdict["gate"]: verdict["outcome"] for verdict in task["verdicts"]} == {
        **dict.fromkeys(("safety", "tamper", "tests", "repro", "review"), "passed"),
        "lint": "not_run",
    }
    for expected in (
        f"- [x] {CRITERION}",
        "The guard comes first.",
        "2 passed",
        "(3 files) were left out",
        "Cost: $0.0",
    ):
        assert expected in pull["body"]
    assert sum(len(request.prompt) for request in world.model.requests) < 62_000
    assert not any(world.home.workspaces.iterdir())


def test_with_no_remote_the_branch_is_made_in_the_users_repository(world):
    created = world.nh("task", "add", TITLE).stdout
    [task] = world.json("task", "list")

    assert created.startswith(f"created task {task['id'][:8]}\n")
    assert "No PR was opened" in created
    assert task["pr_url"] is None
    assert FIXED.strip() in git(world.repo, "show", f"{task['branch']}:stats.py")
    assert git(world.repo, "status", "--porcelain", "--branch") == "## main"
    assert "+        return 0.0" in world.nh("diff", task["id"][:4]).stdout
    assert "review  PASSED" in world.nh("review", task["id"]).stdout
    assert "No PR was opened" in world.nh("task", "show", task["id"]).stdout
    assert [agent["role"] for agent in world.json("agents", "--all")] == ["planner", "coder", "reviewer"]
    assert "of the $10.00 cap" in world.nh("logs", task["id"]).stdout


def test_work_starts_from_the_remotes_latest_base_and_its_instructions(world):
    world.add_remote()
    git(world.folder, "clone", "--quiet", world.origin, "colleague")
    latest = commit(world.folder / "colleague", {"AGENTS.md": "Always use tabs."})
    git(world.folder / "colleague", "push", "--quiet")
    commit(world.repo, {"unpushed.txt": "mine"})

    task = world.add()

    assert git(world.origin, "rev-parse", f"{task['branch']}^") == latest
    assert "No PR was opened" in task["pr_body"]
    assert "not pushed were left out" in task["pr_body"]
    assert all("Always use tabs." in request.text for request in world.model.requests)
    assert "pytest" in world.model.of("coder")[0].text


def test_findings_go_back_to_the_coder_and_the_mistake_never_leaves_the_machine(world):
    world.add_remote()
    wrong = finding(False, "major", "stats.py", 3, "It prints on every call.")
    world.model.script(
        coder=[
            [text("PRIVATE-REASONING"), WRITE_TEST, EDIT, call("bash", command="echo 'print(1)' >> stats.py"), FINISH],
            [call("edit", path="stats.py", old="print(1)\n", new=""), FINISH],
        ],
        reviewer=[call("submit_review", findings=[finding(criterion=1), wrong])],
    )

    task = world.add()

    assert (task["status"], task["attempts"]) == ("awaiting_approval", 2)
    second = world.model.of("coder")[1]
    assert second.turn == 0
    assert "stats.py:3: major: It prints on every call." in second.text
    assert not any("PRIVATE-REASONING" in request.text for request in world.model.of("reviewer"))
    assert "print(1)" not in git(world.origin, "log", "--all", "--patch")


def test_red_tests_cost_no_review_and_stop_at_the_bounds(world):
    world.configure(bounds={"max_attempts": 2})
    world.model.always["coder"] = [WRITE_TEST, FINISH]

    task = world.add(code=3)

    assert (task["status"], task["blocker"]["category"], task["attempts"]) == ("escalated", "STAGNATION", 2)
    assert "ZeroDivisionError" in world.model.of("coder")[1].text
    assert world.model.of("reviewer") == []
    assert git(world.repo, "branch", "--list", "no-human/*") == ""


def test_a_rejection_updates_the_same_pull_request_and_can_be_remembered(world):
    world.add_github()
    first = world.add()
    world.model.script(coder=[[call("write", path="NOTES.md", content="Empty means 0.0.\n"), FINISH]])

    task = world.json("reject", first["id"], "--reason", "Document edge cases.", "--remember")

    assert (task["status"], task["attempts"], len(world.github.pulls)) == ("awaiting_approval", 2, 1)
    assert git(world.origin, "rev-parse", f"{task['branch']}^") == first["head_commit"]
    assert "Document edge cases." in world.model.of("reviewer")[1].text
    assert "2 attempts" in world.github.pulls[0]["body"]

    world.add()
    assert "Document edge cases." in world.model.of("planner")[1].text
    [rule] = world.json("rules")
    world.nh("rules", "remove", rule["id"])
    assert world.json("rules") == []


def test_a_failed_plan_does_not_stop_the_task_and_the_coder_is_told(world):
    world.model.script(planner=[Error(404, "not_found_error", "model: no-such-planner")])

    task = world.add()

    assert task["status"] == "awaiting_approval"
    assert "There is no plan, because" in world.model.of("coder")[0].text
    assert "There was no plan" in task["pr_body"]


def test_with_no_test_command_the_pull_request_says_not_run(world):
    commit(world.repo, {"tests/test_stats.py": None, "pyproject.toml": None})
    world.model.script(coder=[[EDIT, FINISH]])

    body = world.add()["pr_body"]

    assert "**tests** **NOT RUN**" in body
    assert "**NOT PROVED**" in body


def test_a_ticket_that_is_already_satisfied_ends_with_evidence_and_no_branch(world):
    world.model.script(coder=[call("finish", summary="Nothing to do.")])

    task = world.add()

    assert (task["status"], task["pr_body"]) == ("done", None)
    assert "already satisfies" in task["report"]
    assert f"- [x] {CRITERION}" in task["report"]
    assert git(world.repo, "branch", "--list", "no-human/*") == ""


def test_a_change_to_ci_waits_for_the_user_before_any_push(world):
    world.add_remote()
    workflow = call("write", path=".github/workflows/new.yml", content="on: push\n")
    world.model.script(coder=[[WRITE_TEST, EDIT, workflow, FINISH]])

    task = world.add(code=3)

    assert (task["status"], task["blocker"]["category"]) == ("awaiting_input", "CI_APPROVAL")
    assert git(world.origin, "branch", "--list", "no-human/*") == ""
    assert world.json("approve", task["id"])["status"] == "awaiting_approval"


def test_a_missing_forge_token_is_named_and_no_work_is_repeated(world):
    world.add_github(token=None)
    task = world.add(code=3)
    assert "GITHUB_TOKEN" in task["blocker"]["report"]["why"]
    calls = len(world.model.requests)

    world.add_secret("GITHUB_TOKEN", fake_github.TOKEN)

    assert world.json("reply", task["id"], "added it")["pr_url"]
    assert len(world.model.requests) == calls


def test_a_reviewer_that_never_gives_a_verdict_delivers_nothing(world):
    world.model.always["reviewer"] = text("Looks good to me! PASSED")

    task = world.add(code=3)

    assert (task["status"], task["attempts"], task["pr_body"]) == ("escalated", 1, None)
    world.model.always["reviewer"] = approval
    assert world.json("unblock", task["id"])["status"] == "awaiting_approval"


def test_a_base_that_was_never_pushed_is_refused_before_any_spend(world):
    world.add_remote()
    git(world.repo, "switch", "--quiet", "-c", "wip")
    commit(world.repo, {"private.txt": "not for the remote"})

    task = world.add("--base", "wip", code=3)

    assert "push it first" in task["blocker"]["report"]["why"]
    assert (world.model.requests, git(world.origin, "branch")) == ([], "* main")
