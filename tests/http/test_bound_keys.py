"""Keys that are bound to a project or an agent, through the Python client."""

import pytest

import nightfold
from nightfold import ForbiddenError, NotFoundError
from tests.http.running import deployed


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with deployed(tmp_path_factory.mktemp("bound"), require_keys=True) as running:
        yield running


def client(service, **binding):
    return nightfold.connect(service.url, api_key=service.keys.create("default", "admin", None, **binding)[1])


def texts(memories):
    return {memory.text for memory in memories}


def test_a_projects_key_writes_to_it_and_reads_no_other(service):
    with client(service, project="shop") as shop, client(service, project="blog") as blog:
        service.memory.remember("I like short answers.", user_id="dev")
        mine = shop.remember("The database is Postgres 16.", user_id="dev")
        other = blog.remember("The database is MySQL 8.", user_id="dev")

        assert mine.project == "shop"
        assert texts(shop.memories(user_id="dev")) == {"I like short answers.", mine.text}
        assert other.text not in texts(shop.search("which database", user_id="dev"))
        assert "MySQL" not in shop.context("which database", user_id="dev").text + shop.profile(user_id="dev").text
        assert other.id not in {item.memory_id for item in shop.changes(user_id="dev").items}
        for hidden in shop.get, shop.history, shop.forget:
            with pytest.raises(NotFoundError):
                hidden(other.id, user_id="dev")
        for refused in (
            lambda: shop.search("database", user_id="dev", project="blog"),
            lambda: shop.add("Planted.", user_id="dev", project="blog"),
            lambda: shop.export(user_id="dev"),
        ):
            with pytest.raises(ForbiddenError):
                refused()

        shop.erase(user_id="dev")
        assert texts(blog.memories(user_id="dev")) == {"I like short answers.", other.text}


def test_an_agents_key_sees_its_own_memories_and_is_named_in_their_history(service):
    with client(service, agent_id="clinic") as clinic, client(service, agent_id="shop") as shop:
        clinic.wait(clinic.add("I am diabetic.", user_id="ana", session_id="s"))
        size = shop.remember("I wear size 39.", user_id="ana")

        assert "diabetic" in clinic.context("what should I eat?", user_id="ana").text
        assert "diabetic" not in shop.context("what should I eat?", user_id="ana", session_id="s").text
        assert texts(shop.memories(user_id="ana")) == {size.text}
        assert shop.history(size.id, user_id="ana")[0].actor
        with pytest.raises(ForbiddenError):
            shop.erase(user_id="ana")


def test_working_values_go_with_their_conversation(service):
    with client(service, agent_id="clinic") as clinic, client(service, agent_id="shop") as shop:
        own, other = (memory.working(user_id="wendy", session_id="visit") for memory in (clinic, shop))
        clinic.wait(clinic.add("Hello", user_id="wendy", session_id="visit"))
        own.set("room", 4)
        for call in other.items, lambda: other.set("room", 5), lambda: other.delete("room"):
            with pytest.raises(nightfold.ForbiddenError):
                call()
        assert own.items() == {"room": 4}
