"""Finds the test runs in a shell script, and reads their options."""

import re
import shlex
from collections.abc import Iterator, Mapping

from attrs import frozen

from ...syntax.terms import word_set
from .runs import Run


@frozen
class _Options:
    """A runner's options, by what they do. Each field is a list separated by spaces."""

    filters: str = ""
    """Take a value, and run fewer tests for it."""
    ignores: str = ""
    switches: str = ""
    """Take no value, and run fewer tests or let failures through."""
    harmless: str = ""
    """Take a value, which must not be mistaken for a path."""


_OPTIONS = {
    "python": _Options(
        filters="-k -m --deselect -o --override-ini",
        ignores="--ignore --ignore-glob",
        switches="--co --collect-only --lf --last-failed --setup-only --setup-plan --no-cov --version --help "
        "--suppress-tests-failed-exit-code --notest",
        harmless="-n -p -c -W -e -s -t --cov --cov-report --cov-config --tb --maxfail --durations --junitxml "
        "--junit-xml --timeout --rootdir --dist --color --basetemp --import-mode",
    ),
    "javascript": _Options(
        filters="-t --testNamePattern -g --grep -f --fgrep --grep-invert --test-name-pattern --test-skip-pattern "
        "--testPathPattern --testPathPatterns --changedSince --match",
        ignores="--testPathIgnorePatterns --exclude --ignore",
        switches="-u --updateSnapshot --update --update-snapshots -o --onlyChanged --changed --listTests --list "
        "--test-only --dry-run --invert --pass-on-failing-test-suite --version --help --onlyFailures",
        harmless="-c --config -r --require -R --reporter --reporters --timeout --maxWorkers -w --project --env "
        "--import --loader --ui --shard --test-reporter --environment --pool --retries",
    ),
    "go": _Options(
        filters="-run -skip -list -exec",
        switches="-short -c -n",
        harmless="-tags -timeout -count -coverprofile -covermode -coverpkg -p -parallel -bench -cpu -ldflags -o "
        "-shuffle -vet -mod --format --junitfile",
    ),
    "rust": _Options(
        filters="--skip --exclude --test --bin -p --package -E",
        switches="--no-run --lib --doc --bins --ignored --list",
        harmless="--features -F --target --manifest-path -j --jobs --profile --color --test-threads -Z --out "
        "--output-path --target-dir",
    ),
    "jvm": _Options(
        filters="--tests -Dtest -Dgroups -DexcludedGroups -Dsurefire.excludes -pl -x",
        switches="-DskipTests -Dmaven.test.skip -Dmaven.test.skip.exec -Dmaven.test.failure.ignore "
        "-DtestFailureIgnore -DskipITs -Djacoco.skip -fn --fail-never --dry-run",
    ),
    "": _Options(),
}
_RUNNERS = tuple(
    (family, re.compile(rf"(?:^|[ /])(?:{pattern})(?= |$)"))
    for family, pattern in (
        ("python", r"py\.?test|-m unittest(?: discover)?|manage\.py test|nose2|tox|nox|hatch test"),
        ("javascript", r"jest(?:\.js)?|vitest(?: run)?|_?mocha|ava|jasmine|tape?|playwright test|cypress run"),
        ("javascript", r"(?:node|tsx)(?: \S+)*? --test|(?:deno|react-scripts|ng) test|karma start"),
        ("go", r"go test|gotestsum"),
        ("rust", r"(?:cargo|cross|\S*CARGO\S*)(?: \+\S+)? (?:test|nextest run|tarpaulin|llvm-cov)"),
        ("jvm", r"mvnw?(?=.* (?:test|verify|package|install)\b)|gradlew?(?=.* \S*(?:[tT]est|check|build)\b)"),
        ("javascript", r"(?:npm|yarn|pnpm|bun)(?: -\S+)*(?: run)? (?:t|test\S*|coverage)"),
        ("", r"(?:make|just|task)(?: \S+)*? (?:\S*test\S*|check|ci|coverage)|\S*tests?\S*\.sh|scripts/\S*test\S*"),
    )
)
_NOT_RUNNING = re.compile(
    r"^(echo|printf|true|:|exit|which|cat|rm|cp|mkdir|cd|chmod|test)( |$)"
    r"|\b(pip3?|pipx|npm|yarn|pnpm|uv|tool|cargo|go|conda|poetry|apt\S*) (install|add|i|get)\b"
)
_FAILING = re.compile(r"\bexit( [^0]|$)|\bfalse\b")
_FLOORS = word_set("--cov-fail-under --fail-under --fail-under-lines --lines --branches --functions --statements")
_EXTENSIONS = word_set(
    "--workspace --recursive --doctest-modules --include-ignored --all-features --check-coverage -tags"
)
_RUNNING_NOTHING = {
    "--collect-only",
    "--no-run",
    "-x test",
    *(f"-D{key}{value}" for key in ("skipTests", "maven.test.skip") for value in ("", " true")),
}
_SUBSTITUTION = re.compile(r"\$\([^()\n]*\)|`[^`\n]*`")
_FILTERED = "$FILTERED_PACKAGES"
_ALIASES = {"--all": "--workspace", "--tags": "-tags", "--exclude-task": "-x"}
_EVERYTHING = word_set(". ./ ./... ... all run")
# Options that take tests away only with certain values.
_LIMITING_VALUES = {
    "-x": "[tT]est|check|jacoco",
    "-count": "^0$",
    **dict.fromkeys(("-o", "--override-ini"), "^(testpaths|python_|norecursedirs)"),
}
_OPTION_VARIABLES = ("PYTEST_ADDOPTS", "GOFLAGS", "MAVEN_ARGS")


def runs_in(
    script: str, *, stops_at_failure: bool = True, pipefail: bool = False, env: Mapping[str, str] | None = None
) -> list[Run]:
    commands = list(_commands(script))
    runs: list[Run] = []
    extra = [value for key, value in (env or {}).items() if key in _OPTION_VARIABLES]
    depth = 0
    for index, (words, _) in enumerate(commands):
        text = " ".join(words)
        if words[0] == "set":
            stops_at_failure = "+e" not in words and (stops_at_failure or bool(re.search(r" -\w*e", text)))
            pipefail |= "pipefail" in words
        if words[0] == "exit" and not depth and (index == 0 or commands[index - 1][1] == ";"):
            break
        depth += (words[0] in ("if", "case")) - (words[0] in ("fi", "esac"))
        extra += [word.partition("=")[2] for word in words if word.partition("=")[0] in _OPTION_VARIABLES]
        if run := _run_of([*words, *(word for each in extra for word in split(each))]):
            run.text = text
            run.excuse = _excuse(commands[index:], stops_at_failure=stops_at_failure, pipefail=pipefail)
            if idle := min(run.limits & _RUNNING_NOTHING, default=None):
                run.limits.remove(idle)
                run.excuse = f"`{idle}` keeps it from running any test"
            if index and commands[index - 1] in ((["true"], "||"), (["false"], "&&")):
                run.excuse = "it is never reached"
            if depth and words[0] != "if":
                run.conditions.add("a test in the script holds")
            runs.append(run)
    return runs


def split(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|")
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:  # A quote that closes on another line.
        return line.split()


def read_options(family: str, words: list[str]) -> Run:
    run, options = Run(family=family), _OPTIONS[family]
    valued = word_set(f"{options.filters} {options.ignores} {options.harmless}") | _FLOORS
    remaining = words[::-1]
    while remaining:
        word = remaining.pop()
        option, given, value = word.partition("=")
        option = _ALIASES.get(option, option)
        if option in valued and not given and remaining and not remaining[-1].startswith("-"):
            value = remaining.pop()
        if option in _FLOORS:
            run.set_floor(option.lstrip("-").removeprefix("cov-").replace("-", "_"), value)
        elif option in _EXTENSIONS:
            run.extensions.add(option)
        elif option in options.ignores.split():
            run.ignored.add(value)
        elif _is_limiting(option, value, options):
            run.limits.add(f"{option} {value}".strip())
        elif not word.startswith("-") and family not in ("jvm", "") and _is_target(word):
            (run.limits if family == "rust" or "::" in word else run.selected).add(word)
    return run


def _is_limiting(option: str, value: str, options: _Options) -> bool:
    if option in _LIMITING_VALUES and value:
        return bool(re.search(_LIMITING_VALUES[option], value))
    return option in options.filters.split() or (option in options.switches.split() and value != "false")


def _is_target(word: str) -> bool:
    return word not in _EVERYTHING and not re.search(r"[$<>%]|^\d+$|^{\w+}", word)


def _commands(script: str) -> Iterator[tuple[list[str], str]]:
    """Each command's words, and the operator that follows it."""
    script = re.sub(r"\$\{\{.*?\}\}", "$VALUE", script.replace("\r", "").replace("\\\n", " "))
    script = _SUBSTITUTION.sub(lambda inner: _FILTERED if re.search(r"go list.*\bgrep", inner[0]) else "$VALUE", script)
    for line in re.sub(r"\d?>&\d|&?\d?>>? ?[\w/.$-]+", "", script).splitlines():
        words: list[str] = []
        for token in [*split(line), ";"]:
            if token not in (";", "&&", "||", "|", "&"):
                words.append(token.strip("()") or token)
            elif words:
                yield words, token
                words = []


def _run_of(words: list[str]) -> Run | None:
    while len(words) > 1 and (words[0] in ("then", "do", "else", "if", "!") or re.match(r"\w+=", words[0])):
        words = words[1:]
    text = " ".join(word.replace(" ", "\0") for word in words)
    if _NOT_RUNNING.search(text):
        return None
    for family, pattern in _RUNNERS:
        if match := pattern.search(text):
            after = [word.replace("\0", " ") for word in text[match.end() :].split()]
            run = read_options(family, after)
            run.floors |= read_options("", text[: match.start()].split()).floors
            if re.search("tox|nox", match[0]):
                run.selected.clear()
            if _FILTERED in words:
                run.limits.add("a filtered list of packages")
            return run
    if "coverage" in words or "nyc" in words:
        return run if (run := read_options("", words)).floors else None
    return None


def _excuse(rest: list[tuple[list[str], str]], *, stops_at_failure: bool, pipefail: bool) -> str:
    """Why the first of these commands can fail unnoticed."""
    text = " ".join(word for words, _ in rest[1:] for word in words)
    if re.search(r"\$\?|PIPESTATUS|\bwait\b", text):
        return ""
    for index, (_, operator) in enumerate(rest):
        following = rest[index + 1][0] if rest[index + 1 :] else []
        if operator == "||":
            is_handled = not following or "=" in following[0] or _run_of(following) or _FAILING.search(text)
            return "" if is_handled else f"`|| {' '.join(following)}` hides its failure"
        if operator == "|" and not pipefail and following[:1] != ["grep"]:
            return "a pipe hides its failure"
        if operator == "&":
            return "it runs in the background"
        if operator == ";":
            is_last = all(words[0] in ("fi", "done", "esac", "}") for words, _ in rest[index + 1 :])
            return "" if stops_at_failure or is_last else "the commands after it hide its failure"
    return ""
