"""`cargo test`. Stable Rust has no machine-readable report, so this reads what the test harness prints."""

import posixpath
import re
from collections.abc import Iterator
from shlex import quote

from .project import Project
from .results import Result, Status
from .runner import Call, NoReport, Remains, Runner

_BINARY = re.compile(
    r"^ +(?:Running (?:unittests )?(\S+) \(\S*?([\w-]+?)-[0-9a-f]{16}\)|Doc-tests (\S+))$", re.MULTILINE
)
_STARTED = re.compile(r"^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (ignored)?", re.MULTILINE)
_CAPTURED = re.compile(r"^---- (.+) stdout ----\n", re.MULTILINE)
_DOC_LINE = re.compile(r" ?\(line \d+\)$")


def _instrument(call: Call) -> list[str]:
    # These would hide the names of the tests, or mix the tests' own output with them.
    unwanted = ("-q", "--quiet", "-v", "--verbose", "--nocapture", "--no-capture", "--no-fail-fast")
    words = [word for word in call.words if word not in unwanted]
    after = words.index("test") + 1
    words[after:after] = ["--no-fail-fast"]
    if call.only and all(name.isidentifier() for name in call.only.names):
        words += [*([] if "--" in words else ["--"]), *map(quote, call.only.names)]
    return words


def _read(remains: Remains) -> Iterator[Result]:
    building, *parts = _BINARY.split(remains.output)
    if not parts:
        if "error: could not compile" not in building:
            raise NoReport
        errors = re.split(r"^(?=error)", building, maxsplit=1, flags=re.MULTILINE)[-1]
        yield Result(id="the build", status=Status.BROKEN, reason=errors.partition("\n")[0], output=errors)
    for source, crate, documented, output in zip(*[iter(parts)] * 4, strict=True):
        yield from _binary(f"{crate} {source}" if source else f"{documented} docs", source or "", output)


def _binary(label: str, source: str, output: str) -> Iterator[Result]:
    listing, _, failures = output.partition("\nfailures:\n")
    details, _, names = f"\n{failures}".rpartition("\nfailures:\n")
    parts = _CAPTURED.split(details)
    captured = dict(zip(parts[1::2], parts[2::2], strict=True))
    # The closing list is printed after the tests have ended, so they cannot have written into it.
    failed = set(re.findall(r"^    (.+)", names.partition("\ntest result:")[0], re.MULTILINE))
    if "\ntest result: " not in output and re.search(r"^running \d+ test", output, re.MULTILINE):
        yield Result(id=label, status=Status.BROKEN, reason="the test program ended early", output=output)
        return
    for test, ignored in _STARTED.findall(listing):
        said = captured.get(test, "").strip()
        status = Status.FAILED if test in failed else Status.SKIPPED if ignored else Status.PASSED
        if "Couldn't compile the test." in said:
            status = Status.BROKEN
        panic = re.search(r"panicked at .*\n(.*)", said)
        yield Result(
            id=f"{label}: {_DOC_LINE.sub('', test)}",
            status=status,
            name=_DOC_LINE.sub("", test) if " - " in test else test.rpartition("::")[2],
            place=_place(source, test),
            reason=panic[1] if panic else said.partition("\n")[0],
            output=said,
        )


def _place(source: str, test: str) -> str:
    if not source:
        return test.partition(" - ")[0]
    # A module may be a file of its own, somewhere beside the binary's.
    return posixpath.dirname(source) if "::" in test else source


def _declared(project: Project) -> str | None:
    if "Cargo.toml" not in project.paths:
        return None
    return "cargo test --workspace" if "[workspace]" in project.text("Cargo.toml") else "cargo test"


CARGO = Runner(program=r"cargo( \+\S+)? test", instrument=_instrument, read=_read, declared=_declared)
