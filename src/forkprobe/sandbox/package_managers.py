"""The variables and files by which package managers find their registries and packages."""

import os
import re

from forkprobe.lane.secrets import is_secret_name

OFFLINE = {"UV_OFFLINE": "1", "UV_LINK_MODE": "copy", "npm_config_offline": "true"}
"""For a trial. Otherwise uv and npm ask the registry whether what they have is still the newest."""

_REGISTRY = re.compile(
    r"(PIP|UV)_((EXTRA_)?INDEX_URL|FIND_LINKS)|UV_(DEFAULT_)?INDEX|PIP_NO_INDEX|UV_PYTHON_INSTALL_MIRROR"
    r"|(?i:npm_config_(@[\w-]+:)?registry)|COREPACK_NPM_REGISTRY|YARN_(NPM_REGISTRY_SERVER|REGISTRY)"
)
_CONNECTION = re.compile(
    r"(?i:(HTTPS?|ALL|NO)_PROXY|npm_config_(cafile|(https_)?proxy|noproxy))|SSL_CERT_(FILE|DIR)"
    r"|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS|GIT_SSL_CAINFO|PIP_(CERT|TRUSTED_HOST)"
    r"|UV_(NATIVE_TLS|SYSTEM_CERTS|INSECURE_HOST)"
)
_SETTING = re.compile(r"(?i:(UV|PIP|PIPX|POETRY|NPM|PNPM|YARN|BUN|COREPACK|NODE|XDG)_.+)|PATH")
_MANIFEST = re.compile(
    r"pyproject\.toml|setup\.(py|cfg)|(requirements|constraints).*\.txt|Pipfile|uv\.toml|.*\.lock|package\.json"
    r"|(package-lock|npm-shrinkwrap)\.json|pnpm-(lock|workspace)\.yaml|\.(npmrc|yarnrc\.yml|python-version)"
)
_LOGIN = re.compile(r"(^|(?<=://))[^/\s]*@")


def registry_variables() -> dict[str, str]:
    """Those of this machine's variables that name a registry, without any login."""
    return _variables(_REGISTRY)


def connection_variables() -> dict[str, str]:
    """Those that name a proxy or certificates, without any login."""
    return _variables(_CONNECTION)


def _variables(names: re.Pattern[str]) -> dict[str, str]:
    return {name: _LOGIN.sub("", value) for name, value in os.environ.items() if names.fullmatch(name)}


def is_package_setting(name: str) -> bool:
    """Whether a variable may change what a package manager installs, or where, and is no secret."""
    return bool(_SETTING.fullmatch(name)) and not is_secret_name(name)


def is_manifest(name: str) -> bool:
    """Whether a file of this name says which packages to install."""
    return bool(_MANIFEST.fullmatch(name)) and name != ".forkprobe.lock"
