"""What the settings of runners, build tools and coverage tools say about which tests run, and what must hold."""

import json
import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from ...syntax.terms import word_set
from .commands import read_options, split
from .formats import entries, items, read_ini, read_script, read_toml, read_yaml, texts
from .runs import Run

_JAVASCRIPT_FILE = re.compile(
    r"(jest|vitest|vite|playwright|ava|cypress)\.(config|workspace)[\w.]*|\.(mocharc|nycrc|c8rc)[\w.]*"
)
_SELECTING = word_set("testMatch testRegex include spec files roots testDir specPattern")
_IGNORING = word_set("testPathIgnorePatterns modulePathIgnorePatterns exclude ignore testIgnore excludeSpecPattern")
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
_USUAL_PREFIXES = {"python_functions": "test", "python_classes": "Test"}
_MAVEN_SWITCHES = dict.fromkeys(("skip", "skipTests", "skipExec", "skipITs", "testFailureIgnore"), "true") | {
    "haltOnFailure": "false"
}
_CARGO_SWITCHES = {("lib", "test"), ("lib", "doctest"), ("lib", "harness"), ("package", "autotests")}
_GRADLE_TEST_BLOCK = re.compile(
    r"""(?m)^[ \t]*(?:tasks\.)?(?:test|(?:named|getByName)\S*\(["']test["'][^)]*\)|withType[<(]Test\b\S*)"""
    r"(?:\.configureEach)?\s*\{"
)
_GRADLE_LIMITS = re.compile(
    r"\b(ignoreFailures|(?:is)?[eE]nabled|onlyIf|exclude(?:TestsMatching|Tags|Categories|Groups)?"
    r"|include(?:TestsMatching|Tags|Categories|Groups)?)\b[ =(]*([^\n;]*)"
)


def settings_run(path: str, text: str) -> Run | None:
    """None for a file that holds no such settings."""
    match title := path.rpartition("/")[2]:
        case "pyproject.toml" | "pytest.toml":
            document = read_toml(text)
            tools = entries(document.get("tool")) or document
            pytest = entries(tools.get("pytest"))
            return _python(entries(pytest.get("ini_options")) or pytest, entries(tools.get("coverage")))
        case "pytest.ini" | ".pytest.ini" | "tox.ini" | "setup.cfg" | ".coveragerc":
            sections = {key.rpartition(":")[2]: section for key, section in read_ini(text).items()}
            return _python(sections.get("pytest", {}), sections)
        case "package.json":
            package = entries(json.loads(text))
            coverage = [{"coverage": package.get(key)} for key in ("nyc", "c8")]
            return _javascript([*map(package.get, ("jest", "mocha", "ava")), *coverage])
        case "pom.xml":
            return _maven(text)
        case "maven.config":
            return read_options("jvm", text.split())
        case "build.gradle" | "build.gradle.kts":
            return _gradle(text)
        case "Cargo.toml" | "nextest.toml" | "tarpaulin.toml":
            return _cargo(text)
        case "codecov.yml" | ".codecov.yml":
            return _codecov(text)
        case _:
            return _javascript(_javascript_documents(title, text)) if _JAVASCRIPT_FILE.fullmatch(title) else None


def _words(value: Any) -> list[str]:
    return [word for each in texts(value) for word in each.replace(",", " ").split()]


def _python(pytest: dict[str, Any], coverage: dict[str, Any]) -> Run:
    options = pytest.get("addopts")
    run = read_options("python", split(options) if isinstance(options, str) else texts(options))
    folders, files = _words(pytest.get("testpaths")), _words(pytest.get("python_files"))
    patterns = [f"{folder}/**/{file}" for folder in folders or ["."] for file in files]
    run.selected.update(patterns or folders, (each for each in folders if each.endswith(".py")))
    run.ignored.update(_words(pytest.get("norecursedirs")))
    for key, usual in _USUAL_PREFIXES.items():
        prefixes = [each.rstrip("*_") for each in _words(pytest.get(key))]
        if prefixes and not any(map(usual.startswith, prefixes)):
            run.limits.add(f"{key} = {' '.join(_words(pytest[key]))}")
    for section in (entries(coverage.get("run")), entries(coverage.get("report"))):
        run.unmeasured.update(_words(section.get("omit")))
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
    for each in items(value)[:100]:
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
            run.extensions.update(
                ["--check-coverage"] if key in ("check-coverage", "checkCoverage") and value is True else []
            )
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
        (run.unmeasured if is_coverage else run.ignored).update(_as_sources(_words(value)))
    elif key == "include" and is_unit:
        run.selected.update(_words(value))
    elif key == "minimum":
        run.set_floor(f"minimum {len(run.floors) + 1}", value)
    elif key in ("test", "groups", "excludedGroups") or _MAVEN_SWITCHES.get(key) == value:
        run.limits.add(f"{key} {value}")


def _as_sources(patterns: list[str]) -> list[str]:
    return [each.replace(".class", ".java") for each in patterns]


def _gradle(text: str) -> Run:
    run = Run(family="jvm")
    text = re.sub(r"(?m)^[ \t]*//.*", "", text).replace("useJUnitJupiter", "useJUnitPlatform")
    for index, value in enumerate(re.findall(r"\bminimum\s*=\s*\D{0,12}([\d.]+)", text), 1):
        run.set_floor(f"minimum {index}", value)
    run.extensions.update(re.findall(r"useJUnitPlatform|useTestNG", text))
    blocks = [_braced(text, match.end()) for match in _GRADLE_TEST_BLOCK.finditer(text)]
    for key, value in _GRADLE_LIMITS.findall("\n".join([*blocks, *re.findall(r"\btest\.(.*)", text)])):
        quoted = re.findall(r"""["']([^"']+)["']""", value)
        if key in ("exclude", "include"):
            (run.ignored if key == "exclude" else run.selected).update(_as_sources(quoted))
        elif value.strip(" )}") != ("false" if key == "ignoreFailures" else "true"):
            run.limits.update(f"{key} {each}" for each in quoted or [value.strip(" )")])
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
        if ((*above, key) in _CARGO_SWITCHES and value is False) or key == "default-filter":
            run.limits.add(f"{key} = {json.dumps(value, default=str)}")
        elif key == "fail-under":
            run.set_floor("fail_under", value)
    for target in map(entries, items(manifest.get("test"))):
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
