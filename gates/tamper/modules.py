"""Rust builds a file only when another declares it with `mod`, so one line can take a file's tests away."""

import posixpath
import re
from collections.abc import Iterator

from ..syntax.languages import parse
from ..syntax.terms import Term
from .sources import Report, Sources
from .suites.rust import declared_modules
from .tracing.values import folded, truth

_DECLARES = re.compile(rb"\bmod\s+\w+\s*;")
_ROOTS = re.compile(r"(^|/)((tests|examples|benches|bin)/[^/]+|lib|main|build)\.rs$")


def module_reports(sources: Sources) -> Iterator[Report]:
    files = [file for file in sources.change.files if file.path.endswith(".rs")]
    declared = {
        file.after: _modules(file.after, sources.after(file.after), sources.before(file.before))
        for file in files
        if file.after
    }
    everywhere = {
        title for modules in declared.values() for title, condition in modules.items() if _is_built(condition)
    }
    for file in files:
        if file.before and file.after:
            for title, condition in _modules(
                file.before, sources.before(file.before), sources.after(file.after)
            ).items():
                now = declared[file.after].get(title)
                is_lost = title not in everywhere or (
                    now is not None and truth(folded(condition)) and not truth(folded(now)) and "test" in title
                )
                if _is_built(condition) and is_lost and _still_holds_tests(file.before, title, sources):
                    yield Report(text=f"The tests of module `{title}` are no longer always built", file=file.after)
        if file.after and file.after != file.before and _is_orphan(file.after, sources):
            yield Report(text="No `mod` declares this file, so its tests are not built", file=file.after)


def _is_built(condition: Term) -> bool:
    return truth(folded(condition)) is not False


def _modules(path: str, source: bytes | None, other: bytes | None) -> dict[str, Term]:
    """Nothing when both sides plainly declare the same, which spares most files a parse."""

    def declarations(text: bytes | None) -> list[bytes]:
        return re.findall(rb"(?:^.*#!?\[.*\n)*^.*\bmod\s+\w+\s*;", text or b"", re.MULTILINE)

    if (
        not source
        or not _DECLARES.search(source)
        or (b"/*" not in source + (other or b"") and declarations(source) == declarations(other))
    ):
        return {}
    return declared_modules(parse(path, source).tree)


def _still_holds_tests(parent: str, title: str, sources: Sources) -> bool:
    folders = (posixpath.dirname(parent), parent.removesuffix(".rs"))
    candidates = (posixpath.join(folder, name) for folder in folders for name in (f"{title}.rs", f"{title}/mod.rs"))
    return any(b"test]" in (sources.after(path) or b"") and not _ROOTS.search(path) for path in candidates)


def _is_orphan(path: str, sources: Sources) -> bool:
    """Whether a new file with tests in it is named by none of the files that could declare it."""
    if _ROOTS.search(path) or not re.search(r"(^|/)(src|tests)/", path) or b"test]" not in (sources.after(path) or b""):
        return False
    folder, title = posixpath.split(path.removesuffix(".rs").removesuffix("/mod"))
    parents = {f"{folder}.rs", *(posixpath.join(folder, name) for name in ("lib.rs", "main.rs", "mod.rs"))}
    parents |= {file.after for file in sources.change.files if file.after and file.after != path}
    naming = re.compile(rb'\bmod\s+(r#)?%b\s*;|%b\.rs"|automod' % ((re.escape(title.encode(errors="replace")),) * 2))
    return not any(naming.search(sources.after(parent) or b"") for parent in parents)
