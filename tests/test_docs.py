"""The manual is held to the code."""

import re
import tomllib
from pathlib import Path

import attrs
import click
import pytest
import yaml

from nh.adapters.config.loading import settings_by_name
from nh.adapters.config.repo import RepoConfig
from nh.adapters.config.settings import Settings
from nh.api.routes import ROUTES
from nh.cli.main import nh
from nh.domain.blockers import Category

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text()


def commands(group=nh, name="nh"):
    for word, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{name} {word}")
        else:
            yield f"{name} {word}", command


def test_every_setting_is_documented_with_its_default():
    rows = re.findall(r"^\| `(\w+\.[\w.]+)` \| (`[^`]*`|none) \|", page("configuration.md"), re.MULTILINE)
    documented = {key: None if default == "none" else yaml.safe_load(default.strip("`")) for key, default in rows}

    assert documented == {name: value for name, value in settings_by_name(Settings()).items() if "." in name}
    assert all(f"| `{name}` |" in page("configuration.md") for name in attrs.fields_dict(RepoConfig))


def test_every_command_and_flag_is_documented():
    manual = "\n".join(path.read_text() for path in PAGES)
    for name, command in commands():
        assert f"`{name}`" in page("commands.md")
        for flag in (option for parameter in command.params for option in parameter.opts if option.startswith("--")):
            assert re.search(rf"{flag}\b", manual), f"{name} {flag}"


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_every_command_that_a_page_shows_exists_and_every_link_leads_somewhere(path):
    known, text = dict(commands()), path.read_text()
    examples = "\n".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    for line in (*re.findall(r"`(nh [a-z][^`]*)`", text), *re.findall(r"^nh [^#\n]*", examples, re.MULTILINE)):
        matches = [command for name, command in known.items() if f"{line} ".startswith(f"{name} ")]
        assert matches or any(name.startswith(line) for name in known), line
        for command in matches:
            assert set(re.findall(r"--[a-z-]+", line)) <= {*(o for p in command.params for o in p.opts), "--help"}, line
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (path.parent / target).exists(), target


def test_every_route_category_and_action_input_is_documented():
    routes = set(re.findall(r"^\| `([A-Z]+ /\S*)` ", page("api.md"), re.MULTILINE))

    assert routes == {f"{route.method} {route.path}" for route in ROUTES}
    assert all(f"`{category}`" in page("blockers.md") for category in Category)
    assert all(
        f"| `{name}` |" in page("gates.md") for name in yaml.safe_load((ROOT / "action.yml").read_text())["inputs"]
    )


def test_every_package_is_installed():
    setuptools = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    folders = {path.parent for top in setuptools["package-dir"].values() for path in (ROOT / top).rglob("*.py")}

    assert set(setuptools["packages"]) == {".".join(("nh", *folder.relative_to(ROOT).parts)) for folder in folders}
