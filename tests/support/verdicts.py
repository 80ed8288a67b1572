"""Runs the tests gate and the repro gate on changes to one base."""

from attrs import evolve, frozen

from nh.gates import repro, tests
from nh.gates.change import Change, Tools
from support.changes import make_change, make_tools
from support.repos import commit, git


@frozen
class Bench:
    change: Change
    tools: Tools

    async def tests(self):
        return await tests.tests_gate(self.change, self.tools)

    async def repro(self):
        return await repro.repro_gate(self.change, self.tools)

    async def instead(self, after, **fields):
        """Another change to the same base, with the same cache."""
        history, base = self.change.history, self.change.base
        git(history.git.folder, "switch", "--quiet", "--detach", base)
        head = commit(history.git.folder, after)
        files = await history.changed_files(base, head)
        return evolve(self, change=evolve(self.change, head=head, files=files, **fields))


async def make_bench(tmp_path, before, after, **fields):
    change = await make_change(tmp_path, before, after, **fields)
    return Bench(change, await make_tools(tmp_path, change))


def texts(verdict, weight):
    return [finding.text for finding in verdict.weighing(weight)]


def cases(**bodies):
    """A unittest file with one test of `app` for each keyword."""
    methods = "\n".join(f"    def test_{name}(self):\n        {body}\n" for name, body in bodies.items())
    return f"import unittest\n\nimport app\n\n\nclass Cases(unittest.TestCase):\n{methods}"
