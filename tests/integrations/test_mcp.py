"""The SDK's own client against the real command."""

import asyncio
import os
import re
import signal
import subprocess
import sys

import httpx
import pytest
from mcp import Client, StdioServerParameters

import nightfold
from nightfold.integrations.mcp import create_server, serve
from nightfold.schemas.errors import NightfoldError


def command(folder, user):
    return ["-m", "nightfold", "mcp", "--data", str(folder), "--user", user]


def over_stdio(folder, user, **options):
    return Client(
        StdioServerParameters(command=sys.executable, args=command(folder, user), env=dict(os.environ)), **options
    )


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result


async def texts(client, query):
    return [found["text"] for found in (await call(client, "search", query=query)).structured_content["memories"]]


async def listed(client, **arguments):
    return [fact["text"] for fact in (await call(client, "list_facts", **arguments)).structured_content["facts"]]


def test_three_servers_share_a_folder_and_outlive_each_other(tmp_path):
    async def scenario():
        # The older handshake is what most hosts still speak.
        async with over_stdio(tmp_path, "emma", mode="legacy") as editor, over_stdio(tmp_path, "jonas") as other:
            async with over_stdio(tmp_path, "emma") as desktop:
                await call(desktop, "remember", text="I'm allergic to peanuts.")
                saved, _ = await asyncio.gather(
                    call(editor, "remember", text="Ich wohne in Köln."), call(other, "remember", text="I live in Oslo.")
                )
                assert (await texts(desktop, "Where do I live?"))[0] == "Ich wohne in Köln."
            assert "peanuts" in (await call(editor, "context", query="dinner")).content[0].text
            assert await texts(other, "Where do I live?") == ["I live in Oslo."]
            assert (await other.call_tool("forget", {"memory_id": saved.structured_content["id"]})).is_error
            await call(editor, "forget", memory_id=saved.structured_content["id"])
            assert "Ich wohne in Köln." not in await texts(editor, "Where do I live?")

    asyncio.run(scenario())


def test_streamable_http_answers_clients_and_no_web_page(tmp_path):
    async def scenario(url):
        async with Client(url) as one, Client(url, mode="legacy") as two:
            await call(one, "remember", text="I play the cello.")
            assert await texts(two, "instrument") == ["I play the cello."]

    arguments = [sys.executable, *command(tmp_path, "emma"), "--http", "--port", "0"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as server:
        try:
            logged = next(line for line in server.stderr if "MCP is served" in line)
            bare, key = re.search(r"http://127\S+/mcp", logged)[0], (tmp_path / "mcp.key").read_text().strip()
            assert key not in logged
            url = f"{bare}?key={key}"
            asyncio.run(scenario(url))
            ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
            with httpx.Client(headers={"Accept": "application/json, text/event-stream"}, trust_env=False) as http:
                sent = [{}, {"Host": "other.example"}, {"Origin": "http://other.example"}]
                assert [http.post(url, json=ping, headers=headers).status_code for headers in sent] == [200, 421, 403]
                sent = [{}, {"Authorization": "Bearer wrong"}, {"Authorization": f"Bearer {key}"}]
                assert [http.post(bare, json=ping, headers=headers).status_code for headers in sent] == [401, 401, 200]
        finally:
            server.terminate()
        assert "Traceback" not in server.stderr.read()
    assert server.returncode == 0


def test_the_tools_describe_themselves_and_explain_their_errors(memory):
    async def scenario():
        async with Client(create_server(memory, "emma")) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            required = {name: tool.input_schema.get("required", []) for name, tool in tools.items()}
            assert required == {
                "remember": ["text"],
                "search": ["query"],
                "context": [],
                "list_facts": [],
                "correct": ["memory_id", "text"],
                "forget": ["memory_id"],
            }
            reading = [name for name, tool in tools.items() if tool.annotations.read_only_hint]
            assert reading == ["search", "context", "list_facts"]
            assert [name for name, tool in tools.items() if tool.annotations.destructive_hint] == ["correct", "forget"]
            assert "Nothing is remembered" in (await call(client, "context")).content[0].text
            blank = await client.call_tool("remember", {"text": " "})
            assert blank.is_error
            assert "must not be blank" in blank.content[0].text
            unknown = await client.call_tool("remember", {"text": "I live in Oslo.", "user_id": "jonas"})
            assert unknown.is_error
            assert "no argument 'user_id'. It takes text, type, key" in unknown.content[0].text
            assert await listed(client) == []

    asyncio.run(scenario())


def test_facts_are_keyed_listed_and_corrected(memory):
    async def scenario():
        async with Client(create_server(memory, "emma")) as client:
            home = (await call(client, "remember", text="I live in Hambrug.")).structured_content
            for port in 3000, 8080:
                await call(client, "remember", text=f"The dev server is on port {port}.", key="port")
            assert (await client.call_tool("forget", {"memory_id": home["id"][:4]})).is_error
            await call(client, "correct", memory_id=home["id"][:8], text="I live in Hamburg.")

            first = (await call(client, "list_facts", limit=1)).structured_content
            assert [(fact["key"], fact["text"]) for fact in first["facts"]] == [
                ("port", "The dev server is on port 8080.")
            ]
            assert await listed(client, cursor=first["next_cursor"]) == ["I live in Hamburg."]
            assert await listed(client, type="user_constraint") == []
            (resource,) = (await client.list_resources()).resources
            assert "I live in Hamburg." in (await client.read_resource(resource.uri)).contents[0].text

    asyncio.run(scenario())


def test_a_server_keeps_to_the_repository_that_it_starts_in(tmp_path):
    (tmp_path / "shop/.git").mkdir(parents=True)
    data, emma = tmp_path / "data", {"user_id": "emma"}
    arguments = [*command(data, "emma"), "--project", "auto"]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ), cwd=tmp_path / "shop")

    async def scenario(foreign_id):
        async with Client(server) as client:
            await call(client, "remember", text="Always use pnpm.", key="packages")
            await call(client, "remember", text="I'm allergic to peanuts.", all_projects=True)
            assert await listed(client) == ["I'm allergic to peanuts.", "Always use pnpm."]
            profile = (await client.read_resource("nightfold://profile")).contents[0].text
            block = (await call(client, "context", query="yarn or pnpm?")).content[0].text
            for shown in profile, block, str(await texts(client, "yarn or pnpm?")):
                assert ["pnpm" in shown, "yarn" in shown] == [True, False]
            assert (await client.call_tool("forget", {"memory_id": foreign_id})).is_error
            assert (await client.call_tool("correct", {"memory_id": foreign_id[:8], "text": "Use bun."})).is_error

    with nightfold.connect(data) as memory:
        asyncio.run(scenario(memory.remember("Always use yarn.", **emma, key="packages", project="blog").id))
        assert [fact.project for fact in memory.memories(**emma)] == ["blog", "shop", None]


def test_an_interrupt_ends_a_server_whose_input_is_still_open(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, *command(tmp_path, "emma")], text=True, **pipes) as server:
        print('{"jsonrpc": "2.0", "id": 1, "method": "ping"}', file=server.stdin, flush=True)
        assert "result" in server.stdout.readline()
        server.send_signal(signal.SIGINT)
        assert server.wait(timeout=60) == -signal.SIGINT


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"host": "0.0.0.0"}, "loopback only"),
        ({"port": 99_999}, "not a port"),
        ({"user_id": " "}, "must not be blank"),
        ({"project": ""}, "project"),
    ],
)
def test_bad_options_are_refused_before_it_listens(memory, options, message):
    with pytest.raises(NightfoldError, match=message):
        serve(memory, **({"user_id": "emma", "http": True} | options))
