"""The billing paths: who pays for a run, with which credential, and which model plays each role."""

import re
from collections.abc import Iterable
from enum import StrEnum

from attrs import evolve, frozen

from ...domain.failures import Trouble
from ...domain.spend import Role
from ...domain.tickets import WorkerBackend
from ..config.credentials import Credentials
from ..config.settings import AuthMode, Llm, Settings

OAUTH_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
API_KEY = "ANTHROPIC_API_KEY"
OPENAI_KEY = "OPENAI_API_KEY"
LOCAL_KEY = "LOCAL_LLM_API_KEY"
DEFAULT_PROFILE = "default"

_OAUTH_PREFIX = "sk-ant-oat"
_OPENAI_PREFIXES = ("sk-proj-", "sk-svcacct-")
_API_KEY_PREFIX = "sk-ant-api"


class Billing(StrEnum):
    SUBSCRIPTION = "subscription"
    API_KEY = "api_key"
    CODEX = "codex"
    LOCAL = "local"


@frozen(kw_only=True)
class Route:
    billing: Billing
    key_name: str
    base_url: str | None
    coder: str
    planner: str
    reviewer: str
    reviewer_setting: str
    program: str | None = None
    """The vendor's program that makes the calls, if we do not."""
    profile: str | None = None

    @property
    def stamp(self) -> str:
        """How the ledger names this path."""
        return f"{self.billing}:{self.profile}" if self.profile else str(self.billing)

    @property
    def has_prices(self) -> bool:
        """A server of one's own may borrow the name of a model that has a price elsewhere."""
        return self.billing is not Billing.LOCAL

    def model_of(self, role: Role) -> str:
        return {Role.PLANNER: self.planner, Role.REVIEWER: self.reviewer}.get(role, self.coder)

    def key(self, credentials: Credentials) -> str | None:
        """Raises `Trouble` unless it is clear who pays. None only for a server that may need no key."""
        self.refuse_second_payer(credentials)
        key = credentials.get(self.key_name)
        if key is not None:
            self.refuse_wrong_kind(key)
        elif self.billing is not Billing.LOCAL:
            get_one = "get one with `claude setup-token`, then " * (self.billing is Billing.SUBSCRIPTION)
            # Without the backend named, a task's own choice would have the key stored over the default's.
            command = f"nh auth set-token --backend {'codex' if self.billing is Billing.CODEX else 'claude'}"
            raise Trouble(f"there is no {self.key_name}; {get_one}run `{command}`, or set it in {credentials.home.env}")
        if self.billing is Billing.LOCAL and not (self.base_url and self.coder):
            config = credentials.home.config
            raise Trouble(f"the local backend needs llm.local_base_url and llm.local_model; set them in {config}")
        return key

    def refuse_second_payer(self, credentials: Credentials) -> None:
        if self.billing is Billing.SUBSCRIPTION and API_KEY in credentials.sources():
            raise Trouble(
                f"{API_KEY} is set but llm.auth_mode is subscription, so it is not clear which should pay; "
                f"set `llm.auth_mode: api_key` in {credentials.home.config}, or remove the key"
            )

    def refuse_wrong_kind(self, key: str) -> None:
        if self.billing is not Billing.SUBSCRIPTION and key.startswith(_OAUTH_PREFIX):
            raise Trouble(
                f"a subscription's token is only for the claude program, and cannot be {self.key_name}; "
                f"keep it as {OAUTH_TOKEN}, with `llm.auth_mode: subscription`"
            )
        if self.billing in (Billing.SUBSCRIPTION, Billing.API_KEY) and key.startswith(_OPENAI_PREFIXES):
            raise Trouble(f"an OpenAI key cannot be {self.key_name}; store it with `nh auth set-token --backend codex`")
        if self.billing in (Billing.SUBSCRIPTION, Billing.CODEX) and key.startswith(_API_KEY_PREFIX):
            raise Trouble(
                f"an Anthropic API key cannot be {self.key_name}; keep it as {API_KEY}, with `llm.auth_mode: api_key`"
            )


def route_of(settings: Settings, backend: WorkerBackend | None = None) -> Route:
    """`backend` is a task's own choice. It serves every role, so that no other credential is needed."""
    llm = settings.llm
    match backend or settings.worker.backend:
        case WorkerBackend.CODEX:
            return Route(
                billing=Billing.CODEX,
                key_name=OPENAI_KEY,
                base_url=llm.codex_base_url,
                coder=llm.codex_model,
                planner=llm.codex_model,
                reviewer=llm.codex_review_model,
                reviewer_setting="llm.codex_review_model",
                program="codex",
            )
        case WorkerBackend.LOCAL:
            model = llm.local_model or ""
            return Route(
                billing=Billing.LOCAL,
                key_name=LOCAL_KEY,
                base_url=llm.local_base_url,
                coder=model,
                planner=model,
                reviewer=llm.local_review_model or model,
                reviewer_setting="llm.local_review_model",
            )
        case WorkerBackend.CLAUDE if llm.auth_mode is AuthMode.SUBSCRIPTION:
            return subscription_route(llm, llm.auth_profile)
        case WorkerBackend.CLAUDE:
            return _api_route(llm)


def subscription_route(llm: Llm, profile: str) -> Route:
    name = token_name(profile)
    return evolve(
        _api_route(llm), billing=Billing.SUBSCRIPTION, key_name=name, program="claude", profile=_profile(name)
    )


def _api_route(llm: Llm) -> Route:
    return Route(
        billing=Billing.API_KEY,
        key_name=API_KEY,
        base_url=llm.base_url,
        coder=llm.primary_model,
        planner=llm.planner_model or llm.primary_model,
        reviewer=llm.review_model,
        reviewer_setting="llm.review_model",
    )


def key_names(names: Iterable[str]) -> dict[str, str]:
    """Each credential's name, with the path that it pays for. Profiles are those found among `names`."""
    tokens = {name: f"{Billing.SUBSCRIPTION}:{p}" for name in sorted({OAUTH_TOKEN, *names}) if (p := _profile(name))}
    return {**tokens, API_KEY: Billing.API_KEY, OPENAI_KEY: Billing.CODEX, LOCAL_KEY: Billing.LOCAL}


def token_name(profile: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", profile):
        raise Trouble(f"{profile[:80]!r} cannot be a profile's name; use letters, digits, - and _")
    suffix = profile.upper().replace("-", "_")
    return OAUTH_TOKEN if suffix.lower() == DEFAULT_PROFILE else f"{OAUTH_TOKEN}_{suffix}"


def _profile(name: str) -> str | None:
    """The profile whose token has this name, if any has."""
    found = re.fullmatch(rf"{OAUTH_TOKEN}(?:_(\w+))?", name)
    return found and (found[1] or DEFAULT_PROFILE).lower()
