"""The environment variables that name toolchains. The command line loads this, so it imports nothing heavy."""

from collections.abc import Mapping

from ..redaction import without_url_credentials

BUNDLE_VARIABLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO"),
    *("NODE_EXTRA_CA_CERTS", "npm_config_cafile", "CARGO_HTTP_CAINFO"),
)
"""Each names a file of certificates."""
PLACE_VARIABLES = (
    *("PYENV_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX", "PIP_FIND_LINKS", "UV_FIND_LINKS", "ASDF_DATA_DIR", "MISE_DATA_DIR"),
    *("RUSTUP_HOME", "GOROOT", "JAVA_HOME", "MAVEN_HOME", "GRADLE_HOME", "ANDROID_HOME"),
    *("SSL_CERT_DIR", *BUNDLE_VARIABLES),
)
"""Each names a folder or a file that the sandbox shows."""
_OTHER_VARIABLES = (
    *("PATH", "PYENV_VERSION", "RUSTUP_TOOLCHAIN", "GOTOOLCHAIN", "GOFLAGS", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS"),
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL"),
    *("NPM_CONFIG_REGISTRY", "npm_config_registry", "COREPACK_NPM_REGISTRY", "YARN_NPM_REGISTRY_SERVER"),
    *("GOPROXY", "GOPRIVATE", "GOSUMDB", "GONOSUMDB"),
)


def toolchain_variables(environment: Mapping[str, str]) -> dict[str, str]:
    names = (*PLACE_VARIABLES, *_OTHER_VARIABLES)
    return {name: without_url_credentials(environment[name]) for name in names if environment.get(name)}
