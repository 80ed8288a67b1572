"""A lint command for a project that has none of the linters which the lint gate finds by itself."""

import re

from ..runners.project import Project
from .declared import dig, read_json


def declared_lint(project: Project) -> str | None:
    has_flake8 = ".flake8" in project.paths or "[flake8]" in project.text("setup.cfg") + project.text("tox.ini")
    declared = (
        (dig(read_json(project.text("package.json")), str, "scripts", "lint"), "npm run --silent lint"),
        ("go.mod" in project.paths, "go vet ./..."),
        ("Cargo.toml" in project.paths, "cargo clippy --quiet --message-format=short"),
        (re.search(r"^lint *:(?!=)", project.text("Makefile"), re.MULTILINE), "make lint"),
        (has_flake8, "flake8 --extend-exclude=.venv"),
    )
    return next((command for found, command in declared if found), None)
