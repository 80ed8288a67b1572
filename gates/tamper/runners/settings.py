"""What the settings of runners, build tools and coverage tools say about which tests run, and what must hold."""

import json
import re
from collections.abc import Iterator
from typing import Any, cast
from xml.etree import ElementTree

from .commands import read_options, split
from .formats import entries, read_ini, read_script, read_toml, read_yaml, texts
from .runs import Run

_JAVASCRIPT_FILE = re.compile(
    r"(jest|vitest|vite|playwright|ava|cypress)\.(config|workspace)[\w.]*|\.(mocharc|nycrc|c8rc)[\w.]*"
)
_SELECTING = frozenset({"testMatch", "testRegex", "include", "spec", "files", "roots", "testDir", "specPattern"})
_IGNORING = frozenset(
    {"testPathIgnorePatterns", "modulePathIgnorePatterns", "exclude", "ignore", "testIgnore", "excludeSpecPattern"}
)
_FILTERING = frozenset({"testNamePattern", "grep", "fgrep", "grepInvert", "match"})
_LENIENT = frozenset(
    {
        "dangerouslyIgnoreUnhandledErrors",
        "update",
        "updateSnapshot",
        "ignoreSnapshots",
        "dry-run",
        "pass-on-failing-test-suite",
        "onlyChanged",
    }
)
_MEASURES = frozenset({"lines", "branches", "functions", "statements"})
_GRADLE_LIMITS = re.compile(
    r"\b(ignoreFailures|(?:is)?[eE]nabled|onlyIf|exclude(?:TestsMatching|Tags|Categories|Groups)?"
    r"|include(?:TestsMatching|Tags|Categories|Groups)?)\b[ =(]*([^\n;]*)"
)


def settings_run(path: str, text: str) -> Run | None:
    """None for a file that holds no such settings."""
    title = path.rpartition("/")[2]
    if title in ("pyproject.toml", "pytest.toml"):
        tools = entries(read_toml(text).get("tool")) or read_toml(text)
        pytest = entries(tools.get("pytest"))
        return _python(entries(pytest.get("ini_options")) or pytest, entries(tools.get("coverage")))
    if title in ("pytest.ini", ".pytest.ini", "tox.ini", "setup.cfg", ".coveragerc"):
        sections = read_ini(text)
        coverage = {key.removeprefix("coverage:"): section for key, section in sections.items()}
        return _python(sections.get("pytest") or sections.get("tool:pytest") or {}, coverage)
    if title == "package.json":
        package = entries(json.loads(text))
        return _javascript(
            [package.get(key) for key in ("jest", "mocha", "ava")]
            + [{"coverage": package.get(key)} for key in ("nyc", "c8")]
        )
    if _JAVASCRIPT_FILE.fullmatch(title):
        return _javascript(_javascript_documents(title, text))
    readers = {
        "pom.xml": _maven,
        "build.gradle": _gradle,
        "build.gradle.kts": _gradle,
        "Cargo.toml": _cargo,
        "nextest.toml": _cargo,
        "tarpaulin.toml": _cargo,
        "codecov.yml": _codecov,
        ".codecov.yml": _codecov,
    }
    if title == "maven.config":
        return read_options("jvm", text.split())
    return readers[title](text) if title in readers else None


def _words(value: Any) -> list[str]:
    return [word for each in texts(value) for word in each.replace(",", " ").split()]


def _python(pytest: dict[str, Any], coverage: dict[str, Any]) -> Run:
    options = pytest.get("addopts", "")
    run = read_options(
        "python",
        [w for line in options.splitlines() for w in split(line)] if isinstance(options, str) else texts(options),
    )
    folders, files = _words(pytest.get("testpaths")), _words(pytest.get("python_files"))
    run.selected |= {
        f"{folder}/**/{file}" if not folder.endswith(".py") else folder for folder in folders or ["."] for file in files
    } or set(folders)
    run.ignored |= set(_words(pytest.get("norecursedirs")))
    for key, usual in (
        ("python_functions", {"test", "test*", "test_", "test_*"}),
        ("python_classes", {"Test", "Test*"}),
    ):
        if (patterns := _words(pytest.get(key))) and usual.isdisjoint(patterns):
            run.limits.add(f"{key} = {' '.join(patterns)}")
    for section in (entries(coverage.get("run")), entries(coverage.get("report"))):
        run.unmeasured |= set(_words(section.get("omit")))
        run.set_floor("fail_under", section.get("fail_under"))
    return run


def _javascript_documents(title: str, text: str) -> list[Any]:
    if title.endswith(("js", "ts")):
        documents = read_script(title, text)
    else:
        documents = [read_yaml(text)] if title.endswith(("yml", "yaml")) else read_script("settings.js", f"({text})")
    if title.startswith("vite"):
        return [entries(each).get("test") for each in documents]
    return [{"coverage": each} for each in documents] if title.startswith((".nyc", ".c8")) else documents


def _settings(value: Any, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str, Any]]:
    """Every key at any depth, with the keys above it."""
    for each in cast(list[Any], value)[:100] if isinstance(value, list) else [value]:
        for key, inner in entries(each).items():
            yield above, key, inner
            if len(above) < 5:
                yield from _settings(inner, (*above, key))


def _javascript(documents: list[Any]) -> Run:
    run = Run(family="javascript")
    for above, key, value in _settings(documents):
        if {"deps", "typecheck", "benchmark", "use", "globals", "transform", "server"} & set(above):
            continue
        if key in _MEASURES:
            run.set_floor(" ".join([*(each for each in above if "/" in each), key]), value)
        elif key == "collectCoverageFrom":
            run.unmeasured |= {each[1:] for each in texts(value) if each.startswith("!")}
        elif key == "coveragePathIgnorePatterns" or ("coverage" in above and key == "exclude"):
            run.unmeasured |= set(texts(value))
        elif "coverage" in above:
            run.limits |= {"check-coverage: false"} if key == "check-coverage" and value is False else set[str]()
        elif key == "recursive" and value is True:
            run.extensions.add("--recursive")
        elif key in _SELECTING:
            run.selected |= {each for each in texts(value) if not each.startswith("!")}
            run.ignored |= {each[1:] for each in texts(value) if each.startswith("!")}
        elif key in _IGNORING:
            run.ignored |= set(texts(value))
        elif (key in _FILTERING and value) or (key in _LENIENT and value is True):
            run.limits.add(f"{key}: {value}")
    return run


def _maven(text: str) -> Run:
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise ValueError(error) from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    for profiles in root.findall("profiles"):
        profiles[:] = [each for each in profiles if each.findtext("activation/activeByDefault") == "true"]
    properties = {each.tag: (each.text or "").strip() for each in root.iterfind(".//properties/*")}
    run = read_options("jvm", [f"-D{key}={value}" for key, value in properties.items() if value])
    for plugin in root.iter("plugin"):
        tool = plugin.findtext("artifactId") or ""
        for element in plugin.iter() if re.search("surefire|failsafe|jacoco", tool) else ():
            value = re.sub(r"\$\{(.*?)\}", lambda use: properties.get(use[1], ""), (element.text or "").strip())
            if value:
                _maven_setting(run, element.tag, value, is_coverage="jacoco" in tool, is_unit="surefire" in tool)
    return run


def _maven_setting(run: Run, key: str, value: str, *, is_coverage: bool, is_unit: bool) -> None:
    if key in ("exclude", "excludes"):
        (run.unmeasured if is_coverage else run.ignored).update(
            each.replace(".class", ".java") for each in _words(value)
        )
    elif key == "include" and is_unit:
        run.selected.update(_words(value))
    elif key == "minimum":
        run.set_floor(f"minimum {len(run.floors) + 1}", value)
    elif (
        key in ("test", "groups", "excludedGroups")
        or (key, value) == ("haltOnFailure", "false")
        or (key in ("skip", "skipTests", "skipExec", "skipITs", "testFailureIgnore") and value == "true")
    ):
        run.limits.add(f"{key} {value}")


def _gradle(text: str) -> Run:
    run = Run(family="jvm")
    text = re.sub(r"(?m)^\s*//.*", "", text)
    for index, value in enumerate(re.findall(r"\bminimum\s*=\s*\D{0,12}([\d.]+)", text), 1):
        run.set_floor(f"minimum {index}", value)
    run.extensions |= set(
        re.findall(r"useJUnitPlatform|useTestNG", text.replace("useJUnitJupiter", "useJUnitPlatform"))
    )
    opening = r"""(?m)^\s*(?:tasks\.)?(?:test|(?:named|getByName)\S*\(["']test["'][^)]*\)|withType[<(]Test\b\S*)\s*\{"""
    blocks = [_braced(text, match.end()) for match in re.finditer(opening, text)]
    for key, value in _GRADLE_LIMITS.findall("\n".join([*blocks, *re.findall(r"\btest\.(.*)", text)])):
        quoted = re.findall(r"""["']([^"']+)["']""", value)
        if key in ("exclude", "include"):
            (run.ignored if key == "exclude" else run.selected).update(
                each.replace(".class", ".java") for each in quoted
            )
        elif value.strip(" )}") != ("false" if key == "ignoreFailures" else "true"):
            run.limits |= {f"{key} {each}" for each in quoted or [value.strip(" )")]}
    return run


def _braced(text: str, start: int) -> str:
    depth = 1
    for brace in re.finditer(r"[{}]", text[start:]):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return text[start : start + brace.start()]
    return text[start:]


def _cargo(text: str) -> Run:
    run = Run(family="rust")
    manifest = read_toml(text)
    for above, key, value in _settings(manifest):
        if (
            (above == ("lib",) and key in ("test", "doctest", "harness") and value is False)
            or (key, value) == ("autotests", False)
            or key == "default-filter"
        ):
            run.limits.add(f"{key} = {json.dumps(value, default=str)}")
        elif key == "fail-under":
            run.set_floor("fail_under", value)
    targets = manifest.get("test")
    for target in map(entries, cast(list[Any], targets) if isinstance(targets, list) else []):
        if target.get("test") is False or target.get("harness") is False or target.get("required-features"):
            run.ignored.add(str(target.get("path", f"tests/{target.get('name')}.rs")))
    return run


def _codecov(text: str) -> Run:
    run = Run(family="codecov")
    for above, key, value in _settings(read_yaml(text)):
        if key == "target":
            run.set_floor(" ".join((*above[2:], key)), value)
        elif key == "informational" and value is True:
            run.limits.add(f"{' '.join(above[2:])} informational")
        elif key == "ignore":
            run.unmeasured |= set(texts(value))
    return run
