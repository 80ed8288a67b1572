"""What a Python project declares that it needs, and the commands that install it into `.venv`."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from typing import Any

from ..runners.project import Project
from .declared import dig, read_toml
from .requirements import has_hashes, pipfile_dependencies, tox_dependencies, tox_files, with_includes
from .source_folders import renames_a_package

_FOR_TESTS = ("test", "tests", "testing")
_FOR_DEVELOPERS = ("dev", "develop", "development")
_REQUIREMENTS = re.compile(r"(?:(?P<before>\w+)[-_/])?requirements(?:[-_./](?P<after>\w+))?\.txt")
_SETUP_DECLARES = re.compile(r"_requires?\b(?<!python_requires)|entry_points|ext_modules")
_PYTEST = re.compile(r"pytest\s*([<>=~!].*)?", re.IGNORECASE)
_MAY_RUN_PIP = re.compile(r"\b(pip[\d.]*|uv|poetry|pdm|pipenv|make|just|setup\.py)\b|\.sh\b|\b(scripts?|bin)/")

_MAKE_VENV = "[ -e .venv/pyvenv.cfg ] || python3 -m venv .venv"
_DROP_EMPTY_VENV = (
    "ls .venv/lib/*/site-packages 2>/dev/null | grep -E '[-.](info|link)$' | grep -qvE '^(pip|setuptools)-' "
    "|| rm -rf .venv"
)
ADD_PYTEST = (
    '[ -z "$NH_VENV" ] || python -c "import pytest" 2>/dev/null '
    '|| if [ -e "$NH_VENV/bin/pip" ]; then pip install pytest; else uv pip install pytest; fi'
)
"""The caller's own pytest could not import what was installed."""


def around_own_command(command: str, project: Project) -> list[str]:
    """The user's `pip install` needs somewhere to write that is not their own environment."""
    if _MAY_RUN_PIP.search(command) and project.matching(r"\.py$"):
        return [_MAKE_VENV, command, _DROP_EMPTY_VENV]
    return [command]


def install_python(project: Project, *, lacks_pytest: bool) -> list[str]:
    """`lacks_pytest` says that the tests need it and that the caller has none."""
    pyproject = read_toml(project.text("pyproject.toml"))
    venv = shlex.quote(posixpath.relpath(".venv", project.folder))
    make_venv = _MAKE_VENV.replace(".venv", venv)
    extras = _for_testing(dig(pyproject, dict, "project", "optional-dependencies") or _setup_extras(project))
    groups = _for_testing(dig(pyproject, dict, "dependency-groups"))
    files = _requirement_files(project)
    required = [*_texts(dig(pyproject, list, "project", "dependencies"))]
    required += [
        each for name in extras for each in _texts(dig(pyproject, list, "project", "optional-dependencies", name))
    ]
    grouped = [each for name in groups for each in _group(pyproject, name)] + _older_groups(pyproject)
    grouped = grouped or tox_dependencies(project)
    grouped += pipfile_dependencies(project)
    listed = [line.partition("#")[0].strip() for file in files for line in project.text(file).splitlines()]
    wanted = [each for each in (*required, *grouped, *listed) if each and not _PYTEST.fullmatch(each)]
    is_python = project.matching(r"\.py$")
    if not (wanted or _has_more_to_install(project, pyproject) or (lacks_pytest and is_python)):
        return []
    if "uv.lock" in project.paths:
        options = [*(f"--extra={name}" for name in extras), *(f"--group={name}" for name in groups)]
        sync = shlex.join(["uv", "sync", "--inexact", *options])
        return [_fetch("uv"), f'UV_PROJECT_ENVIRONMENT="$PWD"/{venv} {sync}']
    if "poetry.lock" in project.paths or dig(pyproject, dict, "tool", "poetry", "dependencies"):
        groups = _for_testing(dig(pyproject, dict, "tool", "poetry", "group"))
        options = [*(f"--extras={name}" for name in extras), *(f"--with={name}" for name in groups)]
        return [_fetch("poetry"), make_venv, shlex.join(["poetry", "install", "--no-interaction", *options])]
    # Without a build system it is an application, whose folders a build would often refuse to guess.
    is_package = (
        "build-system" in pyproject
        or "setup.py" in project.paths
        or dig(pyproject, dict, "project", "scripts")
        or renames_a_package(project.text)
    )
    itself = ["-e", f".[{','.join(extras)}]" if extras else "."] if is_package else required
    # Once one requirement has a hash, pip refuses any in the same call that has none.
    hashed = [file for file in files if has_hashes(project, file)]
    rest = [*itself, *grouped, *(word for file in files if file not in hashed for word in ("-r", file))]
    calls = [*(["-r", file] for file in hashed), rest]
    return [make_venv, *(shlex.join(["python", "-m", "pip", "install", *call]) for call in calls if call)]


def requirement_sources(project: Project) -> list[str]:
    """Every requirements file that the install reads, whatever it is called."""
    return with_includes(project, _requirement_files(project))


def _has_more_to_install(project: Project, pyproject: dict[str, Any]) -> bool:
    """Whether it has programs, compiled parts, or dependencies that only its own tools can list."""
    poetry = dig(pyproject, dict, "tool", "poetry")
    groups = (dig(group, dict, "dependencies") for group in dig(poetry, dict, "group").values())
    named = {
        *dig(poetry, dict, "dependencies"),
        *dig(poetry, dict, "dev-dependencies"),
        *(n for g in groups for n in g),
    }
    return bool(
        named - {"python", "pytest"}
        or dig(pyproject, dict, "project").keys() & {"scripts", "entry-points"}
        or any("dependencies" in name for name in _texts(dig(pyproject, list, "project", "dynamic")))
        or dig(pyproject, dict, "tool").keys() & {"maturin", "scikit-build", "setuptools_scm"}
        or dig(pyproject, dict, "tool", "uv").keys() & {"workspace", "dev-dependencies"}
        or renames_a_package(project.text)
        or _SETUP_DECLARES.search(project.text("setup.py") + project.text("setup.cfg"))
    )


def _fetch(program: str) -> str:
    """For a user who lacks the repo's own installer, it goes into the sandbox's home."""
    place = f"~/.local/share/nh/{program}"
    return (
        f"command -v {program} >/dev/null || {{ python3 -m venv --clear {place} && {place}/bin/pip install {program} "
        f"&& mkdir -p ~/.local/bin && ln -sf {place}/bin/{program} ~/.local/bin; }}"
    )


def _for_testing(names: Iterable[str]) -> list[str]:
    """Those for developers hold much more, so they serve only where there are none for tests."""
    declared = list(names)
    return [name for name in declared if name in _FOR_TESTS] or [name for name in declared if name in _FOR_DEVELOPERS]


def _requirement_files(project: Project) -> list[str]:
    found = [match for path in project.paths if (match := _REQUIREMENTS.fullmatch(path))]
    purposes = {match[0]: match["before"] or match["after"] or "" for match in found}
    chosen = ("", "base", "common", *_for_testing(purposes.values()))
    named = [path for path, purpose in purposes.items() if purpose in chosen]
    return list(dict.fromkeys((*named, *tox_files(project))))


def _setup_extras(project: Project) -> list[str]:
    """Words that may name an extra. Pip only warns about one that does not."""
    declared = (project.text("setup.py") + project.text("setup.cfg")).partition("extras_require")[2]
    return list(dict.fromkeys(re.findall(r"(\w+)['\"]?\s*[:=]", declared)))


def _older_groups(pyproject: dict[str, Any]) -> list[str]:
    """The tables that uv and PDM had before there were dependency groups."""
    pdm = dig(pyproject, dict, "tool", "pdm", "dev-dependencies")
    listed = [*dig(pyproject, list, "tool", "uv", "dev-dependencies")]
    listed += [each for name in _for_testing(pdm) for each in dig(pdm, list, name)]
    return [each for each in _texts(listed) if not each.startswith("-")]


def _group(pyproject: dict[str, Any], name: str, within: tuple[str, ...] = ()) -> Iterator[str]:
    for entry in dig(pyproject, list, "dependency-groups", name) if name not in within else ():
        if isinstance(entry, str):
            yield entry
        else:
            yield from _group(pyproject, dig(entry, str, "include-group"), (*within, name))


def _texts(values: Iterable[object]) -> Iterator[str]:
    return (value for value in values if isinstance(value, str))
