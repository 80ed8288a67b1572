"""Hooks and signing, from the ticket to the pushed commit."""

import subprocess

from support.messages_server import EDIT, FINISH, WRITE_TEST, call
from support.repos import git, write_program


def test_a_hooks_complaint_goes_to_the_coder_and_its_reformatting_is_what_is_gated_and_pushed(world):
    world.add_remote()
    write_program(world.repo / ".git/hooks/pre-commit", "sed -i 's/return 0.0$/return 0.00/' stats.py")
    write_program(world.repo / ".git/hooks/commit-msg", 'grep -q ^fix: "$1" || { echo "no type: $(cat "$1")"; false; }')
    write_program(world.folder / "gpg", "sleep 300")
    git(world.repo, "config", "gpg.program", world.folder / "gpg")
    git(world.repo, "config", "commit.gpgsign", "true")
    world.model.script(coder=[[WRITE_TEST, EDIT, FINISH], call("finish", summary="Done.", commit_message="fix: mean")])

    task = world.add()

    assert (task["status"], task["attempts"]) == ("awaiting_approval", 1)
    assert "no type: Fix crash" in str(world.model.of("coder")[1].blocks)
    assert "return 0.00" in world.model.of("reviewer")[0].text
    assert "return 0.00" in git(world.origin, "show", f"{task['branch']}:stats.py")
    assert git(world.origin, "log", "-1", "--format=%s %G?", task["branch"]) == "fix: mean N"


def test_a_broken_hook_or_a_signing_program_that_hangs_stops_the_task_and_costs_nothing(world):
    world.configure(git={"sign_commits": True, "signing_timeout": "1s"})
    hook, key = world.repo / ".git/hooks/pre-commit", world.folder / "key"
    write_program(hook, '. "$(dirname "$0")/_/husky.sh"')
    write_program(world.folder / "gpg", "sleep 300")
    git(world.repo, "config", "gpg.program", world.folder / "gpg")
    world.model.script(coder=[[WRITE_TEST, EDIT, FINISH]])
    world.start()

    task = world.reaches(world.post_task(), "escalated")
    assert task["blocker"]["category"] == "MISSING_ACCESS"
    assert "husky.sh" in str(task["blocker"])
    assert "return 0.0" in world.http("GET", f"/api/tasks/{task['id']}/diff")[1]

    hook.unlink()
    task = world.reaches(world.http("POST", f"/api/tasks/{task['id']}/retry")[1], "escalated")
    assert "git.signing_timeout (1s)" in str(task["blocker"])

    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    git(world.repo, "config", "gpg.format", "ssh")
    git(world.repo, "config", "user.signingkey", key)
    task = world.reaches(world.http("POST", f"/api/tasks/{task['id']}/retry")[1], "awaiting_approval")
    assert (task["attempts"], len(world.model.of("coder"))) == (1, 1)
    assert "BEGIN SSH SIGNATURE" in git(world.repo, "cat-file", "commit", task["branch"])
