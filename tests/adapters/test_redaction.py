import pytest

from nh.adapters.redaction import MASK, Redactor, find_tokens, without_url_credentials

# Put together here, so that no scanner finds a token in this file.
RANDOM = "Zq7Lm2Xw9Tb4" * 5
TOKENS = [
    "sk-ant-api03-" + RANDOM,
    "sk-ant-oat01-" + RANDOM,
    "sk-proj-" + RANDOM,
    "ghp_" + RANDOM[:36],
    "github_pat_" + RANDOM,
    "glpat-" + RANDOM[:20],
    "xoxb-1234-" + RANDOM,
    "lin_api_" + RANDOM,
    "AKIA" + RANDOM[:16].upper(),
]


@pytest.mark.parametrize("token", TOKENS)
@pytest.mark.parametrize("around", ["key = '{}'", "{}", r"a\n{}", "?next=key%3D{}"])
def test_a_well_known_token_is_masked_for_publishing_only(token, around):
    assert Redactor().for_publishing(around.format(token)) == around.format(MASK)
    assert Redactor()(around.format(token)) == around.format(token)


@pytest.mark.parametrize("newline", ["\n", "\r\n", r"\n"])
def test_all_of_a_private_key_is_masked(newline):
    key = newline.join(["-----BEGIN RSA PRIVATE" + " KEY-----", RANDOM, RANDOM, "-----END RSA PRIVATE KEY-----"])
    assert RANDOM not in Redactor().for_publishing(key)


@pytest.mark.parametrize(
    "text",
    [
        "export ANTHROPIC_API_KEY=sk-ant-your-key",
        "ghp_" + "x" * 36,
        "AKIAIOSFODNN7EXAMPLE",
        "task-admin-shows-every-pending-approval-in-one-long-list",
        'if line == "-----BEGIN PRIVATE KEY-----":',
    ],
)
def test_prose_and_placeholders_are_no_tokens(text):
    assert list(find_tokens(text)) == []


def test_a_held_secret_is_masked_whole_even_when_it_contains_another():
    redact = Redactor(["hunter2hunter2", "true"]).including(["hunter2hunter2-and-more"])
    assert redact("true: hunter2hunter2-and-more") == redact.for_publishing("true: hunter2hunter2") == f"true: {MASK}"


def test_a_url_loses_its_login():
    assert without_url_credentials("see https://me:pw@example.test/a@b") == "see https://example.test/a@b"
