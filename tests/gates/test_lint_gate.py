import json

import pytest
from attrs import evolve

from nh.adapters.linters import Complaint, read_complaints
from nh.domain.verdicts import Outcome, Weight
from nh.gates.lint import lint_gate
from support.changes import make_change, make_tools
from support.needs import needs, needs_sandbox

pytestmark = needs_sandbox

RUFF = '[lint]\nselect = ["F"]\n'
BEFORE, AFTER = "import os\n\nA = 1\nB = 2\n", "import os\nimport sys\n\nA = 1\nB = 2\n"


async def lint(tmp_path, before, after):
    change = await make_change(tmp_path, before, after)
    return await lint_gate(change, await make_tools(tmp_path, change))


def advised_at(verdict):
    assert verdict.outcome is Outcome.PASSED, verdict.summary
    assert verdict.findings == verdict.weighing(Weight.ADVICE)
    return [finding.place for finding in verdict.findings]


@pytest.mark.parametrize(
    "set_up",
    [
        {"pyproject.toml": '[tool.ruff]\nfix = true\nlint.select = ["F"]'},
        {"app/ruff.toml": RUFF},
        {"ruff.toml": RUFF, ".no_human.yml": "lint_cmd: ruff check"},
        {"ruff.toml": RUFF, ".no_human.yml": "lint_cmd: cd app && ruff check --output-format=concise"},
    ],
)
async def test_only_complaints_about_changed_lines_are_reported(tmp_path, set_up):
    verdict = await lint(tmp_path, {**set_up, "app/a b.py": BEFORE, "app/c.py": BEFORE}, {"app/a b.py": AFTER})
    assert advised_at(verdict) == ["app/a b.py:2"]
    assert "F401" in verdict.findings[0].text


async def test_moving_a_file_changes_none_of_its_lines(tmp_path):
    verdict = await lint(tmp_path, {"ruff.toml": RUFF, "a.py": BEFORE}, {"a.py": None, "b.py": BEFORE})
    assert advised_at(verdict) == []


async def test_with_no_linter_on_the_base_nothing_is_checked_out(tmp_path):
    change = await make_change(tmp_path, {"a.py": BEFORE}, {"a.py": AFTER, "ruff.toml": RUFF})
    tools = await make_tools(tmp_path, change)
    tools.checkouts.scratch.rmdir()
    assert (await lint_gate(change, tools)).outcome is Outcome.NOT_RUN
    assert not tools.checkouts.scratch.exists()


async def test_someone_elses_change_is_not_linted(tmp_path):
    change = await make_change(tmp_path, {"ruff.toml": RUFF}, {"a.py": AFTER})
    verdict = await lint_gate(change, evolve(await make_tools(tmp_path, change), checkouts=None))
    assert verdict.outcome is Outcome.NOT_RUN


@pytest.mark.parametrize(
    ("set_up", "reason"),
    [
        ({".no_human.yml": "lint_cmd: no-such-linter"}, "nor on PATH"),
        ({".no_human.yml": "lint_cmd: echo out of order; false"}, "without naming a line: out of order"),
        ({"ruff.toml": "no-such-setting = 1"}, "ruff failed without naming a line"),
    ],
)
async def test_a_linter_that_does_not_work_neither_passes_nor_fails(tmp_path, set_up, reason):
    verdict = await lint(tmp_path, set_up, {"a.py": AFTER})
    assert verdict.outcome is Outcome.NOT_RUN
    assert reason in verdict.summary


@pytest.mark.parametrize(
    "output",
    [
        "src/a:3:1: unused",
        "src/a:3: unused",
        "src/a(3,1): unused",
        "[WARN] src/a:[3,1] unused",
        "\x1b[1munused\x1b[0m\n  --> src/a:3:1\n   |\n",
    ],
)
def test_the_common_formats_are_read(output):
    assert read_complaints(output) == [Complaint("src/a", 3, "unused")]


@pytest.mark.toolchains
@needs("npm")
async def test_the_repos_own_eslint_is_used(tmp_path):
    before = {
        "package.json": json.dumps({"devDependencies": {"eslint": "9"}}),
        "eslint.config.js": 'module.exports = [{rules: {"no-var": "error"}}];',
        "src/a.js": "var a;\n",
    }
    verdict = await lint(tmp_path, before, {"src/a.js": "var a;\nvar b;\n"})
    assert advised_at(verdict) == ["src/a.js:2"]
    assert "no-var" in verdict.findings[0].text
