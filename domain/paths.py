"""Which paths a change may not touch, and which ones a CI service would act on."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

_CI_DEFINITIONS = (
    "/.github/workflows/",
    "/.github/actions/",
    "/.gitea/workflows/",
    "/.forgejo/workflows/",
    "/action.y*ml",
    "*.gitlab-ci.y*ml",
    "/.gitlab/ci/",
    "/.gitlab-ci/",
    "/.circleci/",
    "/.buildkite/",
    "/.semaphore/",
    "/.teamcity/",
    "/.tekton/",
    "/.woodpecker/",
    "/.azure-pipelines/",
    "/.ci/",
    "Jenkinsfile",
    "Jenkinsfile.*",
    "*.jenkinsfile",
    "azure-pipelines*.y*ml",
    "buildspec*.y*ml",
    "cloudbuild*.y*ml",
    "/bitbucket-pipelines.yml",
    "/appveyor.yml",
    "/.appveyor.yml",
    "/.cirrus.yml",
    "/.drone.yml",
    "/.travis.yml",
    "/.woodpecker.y*ml",
)


def is_forbidden(path: str, patterns: Iterable[str]) -> bool:
    """Patterns read as in `.gitignore`, but stricter: case is ignored, `*` crosses folders, and nothing negates."""
    return any(_matches(path, pattern) for pattern in patterns)


def is_ci_definition(path: str) -> bool:
    return any(_matches(path, pattern) for pattern in _CI_DEFINITIONS)


def _matches(path: str, pattern: str) -> bool:
    path, pattern = path.lower(), pattern.lower()
    names = path.split("/")
    if pattern.endswith("/"):
        names.pop()
    glob = pattern.rstrip("/")
    if "/" not in glob:
        return any(_fits(name, glob) for name in names)
    glob = "/" + glob.removeprefix("./").lstrip("/")
    places = ("/" + "/".join(names[:depth]) for depth in range(1, len(names) + 1))
    spellings = (glob, glob.replace("/**/", "/"))
    return any(_fits(place, spelling) for place in places for spelling in spellings)


def _fits(text: str, glob: str) -> bool:
    # Compared literally too, since brackets are ordinary in the folder names of web projects.
    return text == glob or fnmatchcase(text, glob)
