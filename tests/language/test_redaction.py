"""Secrets go, and what merely looks like one stays. Every credential here is made up."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.secrets import CASES, read_cases, share_cut
from nightfold.language.redaction import REDACTED, redact, redact_answer
from nightfold.producers.prepare import clean_json
from nightfold.schemas.policy import Policy

RANDOM = "Zq7Lm2Xv9Tn4Rb8Kc3Wd6Hy1"
KEY_BLOCK = f"-----BEGIN RSA PRIVATE KEY-----\n{RANDOM * 2}\n{RANDOM}\nab==\n-----END RSA PRIVATE KEY-----"
SECRETS = [
    ("My API key is {}.", f"sk-fake-{RANDOM}"),
    ("try {} then", f"ghp_{RANDOM}"),
    ("用这个{}试试", f"sk-{RANDOM}"),
    ("connect with {}", "nf_" + "ab12" * 3 + "_" + "ab12" * 12),
    ("token={}", RANDOM * 20),
    ("id {} in eu-west-1", "AKIA" + "FAKE0000FAKE0000"),
    ("cookie {}", f"eyJ{RANDOM}.{RANDOM}.{RANDOM}"),
    ("here:\n{}\nthanks", KEY_BLOCK),
    ("postgres://billing:{}@db.example.invalid/billing", "Vx83@mossyOtter"),
    ("Authorization: Bearer {}", RANDOM),
    ("curl -u admin:{} localhost", "opensesame"),
    ("https://example.invalid/a?key={}&page=2", RANDOM),
    ("Remember that my router password is {}.", "Plumtree!4471"),
    ("my password is {}", "sunshine"),
    ("the password for the guest wifi is {} btw", "sunshine"),
    ("changed my pw to {}, finally", "Otter77x"),
    ("login bob, pw {}", "hunter22"),
    ("{} is my wifi password", "Otter77x"),
    ("my passphrase is {}.", "purple otter window candle"),
    ('{{"password": "{}", "user": "bob"}}', "two words"),
    ("DB_PASSWORD={}\nDB_HOST=localhost", "s3cr3t"),
    ("AWS_SECRET_ACCESS_KEY={}", f"{RANDOM}/abc"),
    ("token is {} why do i get a 401", "acme_FAKE0000notreal1111"),
    ("my bank pin is {}", "4821"),
    ("card {} exp 04/29", "4111 1111 1111 1111"),
    ("Das WLAN-Passwort lautet {}.", "Birnbaum#8826"),
    ("das passwort fürs nas ist übrigens {}", "Sonnenblume"),
    ("我的邮箱密码是{}。", "Taohua5093xy"),
    ("my password is {}", "correct horse battery staple"),
    ("changed my password from {0} to {0}", "Otter77x"),
    ("{}", "4111 1111 1111 1111 123"),
    ("pay with {}", "2223 0031 2200 3222"),
    ("mysql -u root -p{} shop", "S3cr3tPw9"),
    ("Cookie: theme=dark; sessionid={}; lang=en", RANDOM),
    ("I log in to the NAS with admin / {}", "Otter77x"),
    ("I use {} as my password everywhere.", "Otter77x"),
    ("wifi密码改成了{}，别忘了", "88886666"),
]
HARMLESS = [
    "My password manager is 1Password.",
    "I forgot my password, how do I reset it?",
    "my password is too short",
    "The password is wrong.",
    "the token limit is 128000",
    "The key is to practise daily.",
    "My secret is patience.",
    "My order number is QX-58231 and the parcel is 00340434161094042557.",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "password = os.environ['DB_PASSWORD']",
    "sk-learn-pipeline-example-v2 is the repo",
    "https://example.invalid:8080/a@b",
    "Mein Passwort ist abgelaufen.",
    "我忘记密码了，怎么办",
    "connect the LED to pin 101",
    "I need to pass CS101 this term",
]


@pytest.mark.parametrize(("frame", "secret"), SECRETS)
def test_only_the_secret_is_replaced(frame, secret):
    assert redact(frame.format(secret)) == frame.format(REDACTED)


@pytest.mark.parametrize("text", HARMLESS)
def test_talk_about_secrets_stays(text):
    assert redact(text) == text


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([piece for pair in SECRETS for part in pair for piece in (*part.split(), " ")])))
def test_a_second_pass_changes_nothing(pieces):
    once = redact("".join(pieces))
    assert redact(once) == once


def test_a_secret_at_the_end_of_a_long_text_is_found():
    assert redact("password " * 50_000 + "is Otter77x").endswith(REDACTED)


@pytest.mark.parametrize("label", ["Mi contraseña es", "Mon mot de passe est", "Minha senha é", "Мой пароль"])
def test_a_password_is_cut_in_the_readers_other_languages(label):
    assert redact(f"{label} hunter2xyz") == f"{label} [REDACTED]"


def test_a_bare_answer_is_read_with_its_question():
    assert redact_answer("Please tell me your PIN.", "sure, it's 4471") == f"sure, it's {REDACTED}"
    assert redact_answer("What is your password?", "I don't remember it") == "I don't remember it"


def test_the_labelled_cases_are_told_apart():
    cases = list(read_cases(CASES))
    assert share_cut([case for case in cases if case.is_secret]) >= 0.97
    assert share_cut([case for case in cases if not case.is_secret]) <= 0.01
    for case in cases:
        assert redact_answer(case.question, redact(once := case.redacted())) == once


@pytest.mark.parametrize(
    ("question", "frame", "secret"),
    [
        ("What is your password?", "{}", "hunter2!"),
        ("What is your password?", "it's {}.", "marshmallow"),
        ("What is your password?", "{}", "correct horse battery staple"),
        ("We texted you a code. What is it?", "{}, thanks", "918 273"),
        ("暗証番号は何番ですか？", "はい、{}です", "7710"),
    ],
)
def test_only_the_secret_of_an_answer_is_replaced(question, frame, secret):
    assert redact_answer(question, frame.format(secret)) == frame.format(REDACTED)
    assert redact_answer("What is your order number?", frame.format(secret)) == frame.format(secret)


@pytest.mark.parametrize("name", ["pin", "cardPin", "password", "DB_PASSWORD", "cvv", "пароль"])
@pytest.mark.parametrize("value", [4471, "4471"])
def test_a_value_is_read_with_its_name(name, value):
    assert clean_json({"a": [{name: value}]}, Policy()) == {"a": [{name: REDACTED}]}


def test_values_that_only_have_such_a_name_stay():
    values = {
        "sort_key": RANDOM,
        "next_page_token": RANDOM,
        "nextPageToken": RANDOM,
        "idempotency_key": RANDOM,
        "key": RANDOM,
        "sessionId": RANDOM,
        "max_tokens": 4096,
        "led_pin": 1013,
        "pin": 13,
        "code": 40012,
        "password_changed": "yesterday",
        "has_password": True,
        "login": "octocat99",
        "order": 4111111111111111,
    }
    assert clean_json(values, Policy()) == values
