from support.messages_server import EDIT, FINISH, WRITE_TEST, call, finding
from support.repos import git, make_repo
from support.world import fingerprint

CLIENT = {
    "AGENTS.md": "The client's own rule.",
    "show.py": "def show(mean):\n    return str(mean)\n",
    "test_show.py": "from show import show\n\n\ndef test_show():\n    assert show(2.0) == '2.0'\n",
}


def test_linked_checkouts_are_gated_together_and_each_gets_a_cross_linked_proposal(world):
    world.add_github()
    client, idle = (make_repo(world.folder / name, CLIENT, branch="trunk") for name in ("client", "idle"))
    before = fingerprint(idle)
    breaks = call("edit", path="@client/show.py", old="str(mean)", new="'-'")
    mends = call("edit", path="@client/show.py", old="'-'", new="str(mean) if mean else '-'")
    looks = [call("bash", command="ls", repo="client"), call("bash", command="ls", repo="nope")]

    def review(request):
        assert "no-human" not in git(world.origin, "branch") + git(client, "branch")
        return call("submit_review", findings=[finding(file="@client/show.py", line=2, criterion=1)])

    world.model.script(coder=[looks, [WRITE_TEST, EDIT, breaks, FINISH], [mends, FINISH]], reviewer=[review])

    task = world.add("--linked-repo", client, "--linked-repo", idle)

    first, looked, second = world.model.of("coder")
    assert "From @client/AGENTS.md:\nThe client's own rule." in first.text
    assert "show.py" in looked.results[0]
    assert "the linked ones are client, idle" in looked.results[1]
    assert "@client/test_show.py" in second.text.partition("<sent_back>")[2]
    assert all(f"diff --git a/{path}" in world.model.of("reviewer")[0].text for path in ("stats.py", "@client/show.py"))
    assert (task["status"], task["attempts"], len(world.github.pulls)) == ("awaiting_approval", 2, 1)
    assert f"- `client`: the branch `{task['branch']}`" in world.github.pulls[0]["body"]
    assert "`@client/show.py:2`" in task["pr_body"]
    assert git(client, "diff", "--name-only", "trunk", task["branch"]) == "show.py"
    assert [repo["base_branch"] for repo in task["linked_repos"]] == ["trunk", "trunk"]
    assert "+++ b/@client/show.py" in world.nh("diff", task["id"]).stdout
    assert fingerprint(idle) == before
