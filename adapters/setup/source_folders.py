"""The folders in which a Python project says that its importable code is. `text` reads a file of the project's."""

import posixpath
import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

from .declared import dig, ini_lines, read_toml

_PACKAGE_DIR = re.compile(r"""package_dir["']?\s*[=:]\s*\{([^}]*)""")
_PAIR = re.compile(r"""["']([\w.]*)["']\s*:\s*["']([^"']+)["']""")
_FIND = re.compile(r"""find_(?:namespace_)?packages\((?:\s*|[^)]*\bwhere\s*=\s*)["']([^"']+)["']""")


def source_folders(text: Callable[[str], str]) -> list[str]:
    tool = dig(read_toml(text("pyproject.toml")), dict, "tool")
    hatch = dig(tool, dict, "hatch", "build")
    builds = (dig(hatch, dict, "targets", "wheel"), hatch)
    folders = [
        *(_root_of(package, folder) for package, folder in _package_folders(text)),
        *dig(tool, list, "setuptools", "packages", "find", "where"),
        *(dig(package, str, "from") for package in dig(tool, list, "poetry", "packages")),
        *(str(PurePosixPath(str(package)).parent) for build in builds for package in dig(build, list, "packages")),
        *(folder for build in builds for folder in (*dig(build, list, "sources"), *dig(build, dict, "sources"))),
        dig(tool, str, "pdm", "build", "package-dir"),
        dig(tool, str, "uv", "build-backend", "module-root"),
        dig(tool, str, "maturin", "python-source"),
        *ini_lines(text("setup.cfg"), "options.packages.find", "where"),
        *_FIND.findall(text("setup.py")),
    ]
    named = (folder for folder in folders if isinstance(folder, str) and folder and folder.isprintable())
    return list(dict.fromkeys(map(posixpath.normpath, named)))


def renames_a_package(text: Callable[[str], str]) -> bool:
    """Whether a package is in a folder of another name, from which only an install can make it importable."""
    return any(_root_of(package, folder) is None for package, folder in _package_folders(text))


def _package_folders(text: Callable[[str], str]) -> Iterator[tuple[str, str]]:
    table = dig(read_toml(text("pyproject.toml")), dict, "tool", "setuptools", "package-dir")
    yield from ((package, dig(table, str, package)) for package in table)
    for line in ini_lines(text("setup.cfg"), "options", "package_dir"):
        package, _, folder = line.rpartition("=")
        yield package.strip(), folder.strip()
    for mapping in _PACKAGE_DIR.findall(text("setup.py")):
        yield from _PAIR.findall(mapping)


def _root_of(package: str, folder: str) -> str | None:
    path = PurePosixPath(folder)
    for name in reversed(package.split(".") if package else []):
        if path.name != name:
            return None
        path = path.parent
    return str(path)
