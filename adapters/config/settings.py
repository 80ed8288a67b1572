"""Every setting in `config.yaml`, with its default. docs/configuration.md explains them."""

from datetime import timedelta
from enum import StrEnum

from attrs import frozen

from ...domain.tickets import WorkerBackend
from .reader import bounded


class AuthMode(StrEnum):
    SUBSCRIPTION = "subscription"
    API_KEY = "api_key"


class SandboxMode(StrEnum):
    REQUIRED = "required"
    OFF = "off"


class SandboxProgram(StrEnum):
    BUBBLEWRAP = "bubblewrap"
    SRT = "srt"


class ReproMode(StrEnum):
    ADVISORY = "advisory"
    REQUIRED = "required"
    OFF = "off"


@frozen(kw_only=True)
class Server:
    host: str = "127.0.0.1"
    port: int = bounded(8420, 0, 65535)


@frozen(kw_only=True)
class Llm:
    auth_mode: AuthMode = AuthMode.SUBSCRIPTION
    auth_profile: str = "default"
    base_url: str | None = None
    primary_model: str = "claude-sonnet-5-6"
    planner_model: str | None = None
    review_model: str = "claude-opus-5-6"
    codex_base_url: str = "https://api.openai.com/v1"
    codex_model: str = "gpt-6.2-sol"
    codex_review_model: str = "gpt-6.3-astra"
    local_base_url: str | None = None
    local_model: str | None = None
    local_review_model: str | None = None
    idle_timeout: timedelta = timedelta(seconds=55)
    context_tokens: int = bounded(120_000, 8_000)


@frozen(kw_only=True)
class Worker:
    backend: WorkerBackend = WorkerBackend.CLAUDE


@frozen(kw_only=True)
class Bounds:
    max_attempts: int = bounded(3, 1)
    lifetime_attempts: int = bounded(9, 1)
    max_turns_per_attempt: int = bounded(500, 1)
    max_usd_per_task: float = bounded(10.0, 0, 1e9)
    max_usd_per_day: float = bounded(100.0, 0, 1e9)
    lifetime_tokens: int = bounded(20_000_000, 1)


@frozen(kw_only=True)
class Planning:
    enabled: bool = True


@frozen(kw_only=True)
class Concurrency:
    enabled: bool = True
    max_workers: int = bounded(2, 1)


@frozen(kw_only=True)
class ReproGate:
    mode: ReproMode = ReproMode.ADVISORY


@frozen(kw_only=True)
class GitSettings:
    branch_prefix: str = "no-human/"
    never_push_to: tuple[str, ...] = ("main", "master", "release/*")
    agent_identity_name: str = "nh"
    agent_identity_email: str = "nh@localhost"
    run_hooks: bool = True
    hook_timeout: timedelta = timedelta(minutes=10)
    sign_commits: bool = False
    signing_timeout: timedelta = timedelta(seconds=30)
    github_hosts: tuple[str, ...] = ("github.com",)
    github_api_url: str = "https://api.github.com"


@frozen(kw_only=True)
class Safety:
    forbidden_paths: tuple[str, ...] = (".env", "secrets/", "*.key", "*.pem")
    max_files_changed: int | None = bounded(None, 1)
    max_lines_changed: int | None = bounded(None, 1)


@frozen(kw_only=True)
class Registry:
    url: str
    login: str
    """The name in `.env` of its token or password."""
    user: str | None = None


@frozen(kw_only=True)
class SandboxSettings:
    mode: SandboxMode = SandboxMode.REQUIRED
    program: SandboxProgram | None = None
    allow_hosts: tuple[str, ...] = ()
    # A sandboxed program may not listen on a lower port.
    allow_ports: tuple[int, ...] = bounded((), 1024, 65535)
    open_loopback: bool = False
    registries: tuple[Registry, ...] = ()
    certificates: tuple[str, ...] = ()


@frozen(kw_only=True)
class Blockers:
    max_park_duration: timedelta = timedelta(hours=48)
    max_retry_duration: timedelta = timedelta(minutes=15)
    remind_after: timedelta = timedelta(hours=24)
    escalate_on_low_confidence_below: float = bounded(0.6, 0, 1)


@frozen(kw_only=True)
class Settings:
    server: Server = Server()
    llm: Llm = Llm()
    worker: Worker = Worker()
    bounds: Bounds = Bounds()
    planning: Planning = Planning()
    concurrency: Concurrency = Concurrency()
    repro_gate: ReproGate = ReproGate()
    git: GitSettings = GitSettings()
    safety: Safety = Safety()
    sandbox: SandboxSettings = SandboxSettings()
    blockers: Blockers = Blockers()
