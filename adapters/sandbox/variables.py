"""The environment variables that name toolchains. The command line loads this, so it imports nothing heavy."""

from collections.abc import Mapping

FOLDER_VARIABLES = ("PYENV_ROOT", "RUSTUP_HOME", "JAVA_HOME", "GOROOT", "VIRTUAL_ENV", "CONDA_PREFIX")
_OTHER_VARIABLES = ("PATH", "PYENV_VERSION", "RUSTUP_TOOLCHAIN")


def toolchain_variables(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: environment[name] for name in (*FOLDER_VARIABLES, *_OTHER_VARIABLES) if environment.get(name)}
