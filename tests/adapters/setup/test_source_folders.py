"""Where a Python project's code is imported from."""

import pytest

from nh.adapters.setup.source_folders import source_folders
from support.checkouts import checkouts_of, output_at
from support.needs import needs_sandbox
from support.repos import make_repo

IN_LIB = '[tool.setuptools]\npackage-dir = {"" = "lib"}'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", IN_LIB),
        ("pyproject.toml", '[tool.setuptools.package-dir]\n"a.b" = "lib/a/b"'),
        ("pyproject.toml", '[tool.setuptools.packages.find]\nwhere = ["./lib/"]'),
        ("pyproject.toml", '[tool.poetry]\npackages = [{include = "a", from = "lib"}]'),
        ("pyproject.toml", '[tool.hatch.build.targets.wheel]\npackages = ["lib/a"]'),
        ("pyproject.toml", '[tool.hatch.build]\nsources = ["lib"]'),
        ("setup.cfg", "[options]\npackage_dir =\n    = lib\nzip_safe = no\n"),
        ("setup.cfg", "[options.packages.find]\nwhere = lib\n"),
        ("setup.py", "setup(package_dir={'': 'lib'})"),
        ("setup.py", "setup(packages=find_packages(exclude=['tests'], where='lib'))"),
    ],
)
def test_a_declared_folder_is_found(name, text):
    assert source_folders(lambda wanted: text if wanted == name else "") == ["lib"]


@needs_sandbox
async def test_the_declared_folder_is_imported_from_with_nothing_installed(tmp_path):
    checkouts = checkouts_of(make_repo(tmp_path / "repo", {"pyproject.toml": IN_LIB, "lib/mine.py": "print('ours')"}))
    assert (await output_at(checkouts, checkouts.base, "python3 -c 'import mine'")).strip() == "ours"
