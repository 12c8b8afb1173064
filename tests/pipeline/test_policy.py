"""The policy: what is never kept, what always is, and for how long."""

from datetime import UTC, datetime, timedelta

import pytest

import nightfold
from nightfold.engine.rebuild import rebuild
from nightfold.storage.log import Outgoing
from tests.pipeline.test_removal import everything, on_disk
from tests.talk import USER, cli, fact_with, facts, in_days, say, texts

NEVER = """
[never]
topics = ["health", "payment"]
patterns = ['EMP-\\d{6}']
"""
KEEP = """
[keep.order_number]
pattern = 'ORD-\\d{5}'
many = true

[keep.seat]
pattern = 'seat \\d+[A-F]'

[keep.plan]
examples = ["I'm on the Basic plan.", "We have the Enterprise subscription.", "I switched to the Team tier."]
"""


@pytest.fixture
def under(tmp_path):
    def connect(policy, **settings):
        (tmp_path / "policy.toml").write_text(policy, encoding="utf-8")
        return nightfold.connect(tmp_path / "data", policy=tmp_path / "policy.toml", **settings)

    return connect


def test_what_never_names_is_in_no_fact_turn_or_file(under, tmp_path):
    with under(NEVER) as memory:
        chat = [
            ("user", "I live in Graz. I was diagnosed with diabetes last year. My badge is EMP-204817."),
            ("assistant", "Noted. Your insulin prescription is renewed."),
            ("tool", "Refunded 40 euros to the credit card."),
        ]
        memory.wait(memory.add(chat, user_id=USER, metadata={"badge": "EMP-204817"}))
        memory.service.backends.log.append([Outgoing(USER, b'{"user_id": "emma", "content": "EMP-204817')])
        with pytest.raises(nightfold.InvalidInputError, match="policy"):
            memory.remember("Takes insulin for diabetes.", user_id=USER)

        said = [turn.text for turn in memory.turns(user_id=USER)]
        assert said == ["I live in Graz. [withheld] My badge is [withheld].", "Noted. [withheld]", "[withheld]"]
        assert texts(facts(memory)) == ["I live in Graz."]
        assert not any(word in everything(memory) for word in ("diabet", "insulin", "204817", "euros"))
    assert not any(word in on_disk(tmp_path / "data") for word in (b"diabet", b"insulin", b"204817"))


def test_keep_makes_facts_whatever_the_reader_thinks(under):
    with under(KEEP) as memory:
        say(memory, "Where is ORD-11111?", "And ORD-22222?", "Is seat 12A free?", "Make that seat 14C?")
        say(memory, "I'm on the Pro plan.", "I like tea.", "We upgraded to the Business plan.", day=5)
        kept = sorted((fact.attribute, fact.value or fact.text) for fact in facts(memory) if "tea" not in fact.text)
        assert kept == [
            ("order_number", "ORD-11111"),
            ("order_number", "ORD-22222"),
            ("plan", "We upgraded to the Business plan."),
            ("seat", "seat 14C"),
        ]
        assert fact_with(memory, "ORD-11111").text == "(order number) ORD-11111"


def test_examples_take_the_users_own_plan_in_other_words(under):
    with under(KEEP) as memory:
        for user, said, kept in [
            ("a", "we downgraded to the Basic plan last month", True),
            ("b", "btw we upgraded to Enterprise yesterday", True),
            ("c", "My colleague is on the Basic plan.", False),
            ("d", "I switched to the marketing team.", False),
            ("e", "I might switch to the Enterprise plan.", False),
        ]:
            say(memory, said, user=user)
            assert any(fact.attribute == "plan" for fact in facts(memory, user=user)) == kept, said


def test_an_order_number_outlives_its_withheld_sentence(under):
    with under(NEVER + KEEP + "[keep.badge]\npattern = 'EMP-\\d+'\n[keep.ill]\npattern = 'has \\w+'") as memory:
        say(memory, "My credit card was charged twice for ORD-48213!", "My son has diabetes.", "Use EMP-204817.")
        for _ in range(2):
            said = [turn.text for turn in memory.turns(user_id=USER)]
            assert said == ["[withheld] ORD-48213!", "[withheld]", "Use [withheld]."]
            assert [fact.value for fact in facts(memory)] == ["ORD-48213"]
            assert "On file:\n- [2026-03-02] (order number) ORD-48213" in memory.profile(user_id=USER).text
            assert rebuild(memory.service, None).withheld == 0


def test_no_other_number_outdates_a_kept_one(under):
    with under(KEEP) as memory:
        say(memory, "wrong number earlier, it's ORD-48991 not ORD-48990", "My new number is 0171 5559876")
        assert fact_with(memory, "ORD-48991").links == []


def test_a_kept_number_has_one_line_and_outlives_a_forgotten_one(under):
    with under(KEEP) as memory:
        chat = [
            ("user", "My phone number is 0171 5550123."),
            ("user", "Where is ORD-11111?"),
            ("assistant", "ORD-11111?"),
        ]
        memory.wait(memory.add(chat, user_id=USER))
        memory.forget(fact_with(memory, "5550123").id, user_id=USER)
        assert [(fact.role, fact.value) for fact in memory.profile(user_id=USER).facts] == [("user", "ORD-11111")]


def test_a_rebuild_asks_before_it_cuts_for_good(under, tmp_path):
    with under("") as memory:
        say(memory, "Is EMP-204817 valid?")
    with under("[never]\npatterns = ['EMP-\\d{6}']") as memory:
        (change,) = rebuild(memory.service, None, dry_run=True).changes
        assert change.target_text == "Is [withheld] valid?"
        refused = cli(
            "rebuild", "--data", tmp_path / "data", stdin="n\n", NIGHTFOLD_POLICY=str(tmp_path / "policy.toml")
        )
        assert (refused.returncode, "for good" in refused.stderr) == (1, True)
        assert "204817" in everything(memory)


def test_max_age_counts_from_when_it_was_said_and_no_recall_extends_it(under):
    with under("[retention]\nmax_age_days = 30") as memory:
        for text, age in ("I play the oboe.", 40), ("I own a kayak.", 25), ("I like tea.", 40), ("I like tea.", 5):
            memory.add(text, user_id=USER, timestamp=in_days(-age))
        memory.wait()
        assert texts(facts(memory)) == ["I like tea.", "I own a kayak."]
        assert "kayak" in memory.search("kayak", user_id=USER)[0].text
        assert not any("kayak" in hit.text for hit in memory.search("kayak", user_id=USER, now=in_days(6)))
        memory.consolidate()
        assert "oboe" not in everything(memory)
        assert fact_with(memory, "tea")


def test_a_tenant_adds_rules_of_its_own(under):
    policy = "[never]\npatterns = ['alpha']\n[tenants.acme.never]\npatterns = ['beta']"
    for tenant, left in ("acme", "[withheld], [withheld]"), ("other", "[withheld], beta"):
        with under(policy, tenant=tenant) as memory:
            say(memory, "alpha, beta")
            assert texts(memory.turns(user_id=USER)) == [left]


def test_a_rebuild_applies_a_new_policy_after_a_preview(under, tmp_path):
    with under("") as memory:
        say(memory, "I have asthma and use an inhaler. I play the oboe.", "Where is ORD-11111?", "I live in Graz.")
        memory.remember("Takes insulin for diabetes.", user_id=USER, pinned=True)
        memory.consolidate()
    with under(NEVER + KEEP) as memory:
        before = everything(memory).partition("memories")[2]
        preview = rebuild(memory.service, None, dry_run=True)
        assert everything(memory).partition("memories")[2] == before
        done = rebuild(memory.service, None)
        assert (preview.withheld, preview.added) == (done.withheld, done.added)
        assert done.withheld >= 3
        assert texts(facts(memory)) == ["(order number) ORD-11111", "I live in Graz.", "I play the oboe."]
        memory.undo(done.run_id)
    assert not any(word in on_disk(tmp_path / "data") for word in (b"asthma", b"insulin"))


@pytest.mark.parametrize(
    ("policy", "said"),
    [
        ("[never]\n\ntopics = ['helth']", r"line 3: never.topics.*'health' or 'payment'"),
        ("[never]\ntopics = []\npattern = ['x']", "line 3: never.pattern: there is no such rule"),
        ("# Ours\n[keep.a]\npattern = 'x'\n[keep.b]\npattern = '('", "line 5: keep.b.pattern: it is no regular"),
        ("\n[tenants.acme.keep.a]\nmany = true", "line 2: .*give a pattern"),
        ("[keep]\npattern = 'x'", "line 2: .*must be a table"),
        ("[retention]\nmax_age_days = -1", "line 2"),
        ("[never]\npatterns = ['a*']", "line 2: .*empty text"),
        ('[never]\npatterns = ["\\d"]', "line 2"),
    ],
)
def test_a_mistake_is_refused_with_its_line(under, policy, said):
    with pytest.raises(nightfold.SetupError, match=said):
        under(policy)


def test_a_ttl_ends_a_fact_and_hides_no_lasting_one(any_memory):
    any_memory.remember("I live in Berlin.", user_id=USER)
    fact = any_memory.remember("I live in Lisbon.", user_id=USER, ttl=3600)
    assert abs(fact.expires_at - datetime.now(UTC) - timedelta(hours=1)) < timedelta(minutes=1)
    assert len(facts(any_memory)) == 2
    assert texts(any_memory.memories(user_id=USER, now=in_days(1))) == ["I live in Berlin."]
    assert "Lisbon" not in any_memory.context("Where do I live?", user_id=USER, now=in_days(1)).text


def test_what_holds_for_today_only_expires_at_midnight(memory):
    memory.wait(memory.add("For today only, please answer in Spanish.", user_id=USER))
    assert fact_with(memory, "Spanish").expires_at < in_days(1)
    assert list(memory.memories(user_id=USER, kinds=["fact"], now=in_days(1))) == []


def test_a_rebuild_gives_a_stored_fact_to_a_new_rule(under):
    with under("") as memory:
        say(memory, "My order ORD-50001 arrived damaged.")
    with under(KEEP) as memory:
        report = rebuild(memory.service, memory.tenant, USER)
        assert report.changes
        assert [(fact.attribute, fact.value) for fact in facts(memory)] == [("order_number", "ORD-50001")]
