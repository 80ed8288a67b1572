"""Which of the host's files a sandbox may show, whichever program makes it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from attrs import frozen

# Only root could read these, but containers often run us as root.
_SYSTEM_SECRETS = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private")
_TOOLCHAIN_SECRETS = ("pip.conf", ".condarc", ".npmrc", "etc/npmrc", ".netrc", ".env", "credentials.toml")


@frozen
class Mount:
    host: Path
    inside: Path
    writable: bool


@frozen(kw_only=True)
class View:
    """What one command gets."""

    shown: Sequence[Path]
    """Read-only, at their own paths, as far as that gives away nothing hidden."""
    hidden: Sequence[Path]
    mounts: Sequence[Mount]
    cwd: Path
    env: Mapping[str, str]

    def secrets(self) -> list[Path]:
        return [*map(real, filter(os.path.exists, (*self.hidden, *map(Path, _SYSTEM_SECRETS))))]

    def harmless(self) -> Iterator[Path]:
        """Each shown place and where it really is, unless that is a secret folder, or the code in a checkout."""
        secrets = self.secrets()
        checkouts = [path for path in secrets if os.path.lexists(path / ".git") and path != real(Path.home())]
        places = {place: real(place) for place in self.shown}
        environments = [target for target in places.values() if _is_environment(target)]
        for place, target in places.items():
            in_checkout = any(holds(path, target) for path in checkouts)
            is_users_code = in_checkout and not any(holds(environment, target) for environment in environments)
            if not is_users_code and not any(holds(target, path) for path in secrets):
                yield from dict.fromkeys((place, target))


def credentials_in(toolchain: Path) -> Iterator[Path]:
    files = (toolchain / name for name in _TOOLCHAIN_SECRETS)
    return (file for file in files if os.path.lexists(file) and not file.is_symlink() and file.is_file())


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def holds(folder: Path, path: Path) -> bool:
    # Asked a thousand times for each command, and `is_relative_to` is many times slower.
    return path.parts[: len(folder.parts)] == folder.parts


def _is_environment(folder: Path) -> bool:
    return any(os.path.lexists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))
