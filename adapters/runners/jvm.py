"""Maven and Gradle, through the JUnit reports that they write anyway."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from shlex import quote

from .junit import cases_under
from .project import Project
from .results import Result, Status
from .runner import Call, NoReport, Reader, Remains, Runner, Selection, folders_matching

_MAVEN_REPORTS = r"/target/(surefire|failsafe)-reports$"
_GRADLE_REPORTS = r"/build/test-results/[^/]+$"
_DID_NOT_COMPILE = re.compile(r"COMPILATION ERROR|Compilation (failure|failed|error)")
_COMPILER_ERROR = re.compile(r"^.*\.(?:java|kt|scala|groovy):\[?\d+.*", re.MULTILINE)

_GRADLE_INIT = """
def only = System.getProperty('nh.only')
allprojects {
    tasks.withType(Test).configureEach { task ->
        task.outputs.upToDateWhen { false }
        task.outputs.cacheIf { false }
        if (only) {
            task.filter.failOnNoMatchingTests = false
            only.split(',').each { name -> task.filter.includeTestsMatching("*${name}*") }
        }
    }
}
"""


def _classes(only: Selection) -> list[str]:
    return [PurePosixPath(path).stem for path in only.paths]


def _instrument_maven(call: Call) -> list[str]:
    # Without this, a module's red test would keep the modules that depend on it from being tested.
    words = [*call.words, "--batch-mode", "-Dmaven.test.failure.ignore=true"]
    if call.only:
        selected = ",".join(f"{name}*" for name in _classes(call.only))
        words += [quote(f"-Dtest={selected}"), "-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false"]
    return words


def _instrument_gradle(call: Call) -> list[str]:
    selected = [quote(f"-Dnh.only={','.join(_classes(call.only))}")] if call.only else []
    return [*call.words, "--continue", "--console=plain", "--init-script", call.report("init.gradle"), *selected]


def _reader(folders: str) -> Reader:
    def read(remains: Remains) -> Iterator[Result]:
        cases = list(cases_under(remains.tree, folders_matching(remains.tree, folders)))
        for case in cases:
            outer = case.classname.partition("$")[0]
            # With a display name in place of the class's, the file is unknown.
            place = outer.rpartition(".")[0].replace(".", "/") if " " not in outer else ""
            name = re.split(r"[(\[{]", case.name, maxsplit=1)[0]
            yield case.result(test_id=f"{case.classname}.{case.name}", name=name, place=place)
        if _DID_NOT_COMPILE.search(remains.output) and (error := _COMPILER_ERROR.search(remains.output)):
            yield Result(id="the build", status=Status.BROKEN, reason=error[0], output=remains.output[error.start() :])
        elif not cases:
            raise NoReport

    return read


def _declared_maven(project: Project) -> str | None:
    if "pom.xml" not in project.paths:
        return None
    return "./mvnw test" if "mvnw" in project.paths else "mvn test"


def _declared_gradle(project: Project) -> str | None:
    if not project.matching(r"^(build|settings)\.gradle(\.kts)?$"):
        return None
    return "./gradlew test" if "gradlew" in project.paths else "gradle test"


MAVEN = Runner(
    program=r"mvnw?(?=.* (test|verify|package|install)( |$))",
    instrument=_instrument_maven,
    read=_reader(_MAVEN_REPORTS),
    declared=_declared_maven,
    writes_to=_MAVEN_REPORTS,
)
GRADLE = Runner(
    program=r"gradlew?(?=.* (\S*[tT]est|check|build)( |$))",
    instrument=_instrument_gradle,
    read=_reader(_GRADLE_REPORTS),
    declared=_declared_gradle,
    helpers={"init.gradle": _GRADLE_INIT},
    writes_to=_GRADLE_REPORTS,
)
