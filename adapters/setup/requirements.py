"""The requirements that a project lists outside `pyproject.toml`, in the form that pip takes."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ..runners.project import Project
from .declared import dig, ini_lines, read_json, read_toml

_INCLUDE = re.compile(r"(?:-r|--requirement)[ =]*(\S+)")
_HASHES = re.compile(r"--hash\b|--require-hashes")


def tox_dependencies(project: Project) -> list[str]:
    """The packages that every environment of tox gets. Those for one factor are left out."""
    return [line for line in _tox_lines(project) if re.fullmatch(r"\w[^:{}/]*", line)]


def tox_files(project: Project) -> list[str]:
    return [path for path in _included(_tox_lines(project), ".") if path in project.paths]


def pipfile_dependencies(project: Project) -> list[str]:
    """As the lock file pins them, if there is one."""
    lock, pipfile = read_json(project.text("Pipfile.lock")), read_toml(project.text("Pipfile"))
    listed = {**dig(lock, dict, "develop"), **dig(lock, dict, "default")}
    listed = listed or {**dig(pipfile, dict, "dev-packages"), **dig(pipfile, dict, "packages")}
    return [_requirement(name, entry) for name, entry in listed.items()]


def with_includes(project: Project, files: Iterable[str]) -> list[str]:
    found = list(files)
    for file in found:
        included = _included(project.text(file).splitlines(), posixpath.dirname(file))
        found += [path for path in included if path in project.paths and path not in found]
    return found


def has_hashes(project: Project, file: str) -> bool:
    return any(_HASHES.search(project.text(each)) for each in with_includes(project, [file]))


def _tox_lines(project: Project) -> list[str]:
    lines = ini_lines(project.text("tox.ini"), "testenv", "deps")
    return [re.sub(r"\{tox(inidir|_root)\}", ".", line).replace("{/}", "/") for line in lines]


def _included(lines: Iterable[str], folder: str) -> Iterator[str]:
    matches = (_INCLUDE.match(line.strip()) for line in lines)
    return (posixpath.normpath(posixpath.join(folder, match[1])) for match in matches if match)


def _requirement(name: str, entry: Any) -> str:
    extras = ",".join(map(str, dig(entry, list, "extras")))
    extras = extras and f"[{extras}]"
    if path := dig(entry, str, "path"):
        return f"{'--editable=' if entry.get('editable') else ''}{posixpath.join('.', path)}{extras}"
    if url := dig(entry, str, "git"):
        ref = dig(entry, str, "ref")
        version = f" @ git+{url.removeprefix('git+')}{ref and f'@{ref}'}"
    elif url := dig(entry, str, "file"):
        version = f" @ {url}"
    else:
        version = dig(entry, str) or dig(entry, str, "version")
    markers = dig(entry, str, "markers")
    return f"{name}{extras}{'' if version == '*' else version}{markers and f' ; {markers}'}"
