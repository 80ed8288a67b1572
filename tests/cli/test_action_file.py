import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.needs import needs
from support.repos import make_repo

ROOT = Path(__file__).parents[2]


@pytest.mark.toolchains
@needs("actionlint")
def test_actionlint_accepts_the_action_as_the_manual_uses_it(tmp_path):
    workflow = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/gates.md").read_text(), re.DOTALL)[1]
    repo = make_repo(tmp_path / "repo", {".github/workflows/nh.yml": workflow.replace("OWNER/nh@main", "./")})
    shutil.copy(ROOT / "action.yml", repo)

    def lint():
        return subprocess.run(["actionlint"], cwd=repo, capture_output=True, text=True, check=False).stdout

    assert lint() == ""
    (repo / "action.yml").write_text((ROOT / "action.yml").read_text().replace("  credential:", "  renamed:"))
    assert "renamed" in lint(), "it really reads the action"
