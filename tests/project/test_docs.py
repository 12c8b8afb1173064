"""The manual is run, not only read."""

import re
import shlex
import subprocess
import sys

import pytest

from tests.project.generated import ROOT, commands, flags

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("examples/*.md"), *ROOT.glob("deploy/*.md")]
BLOCK = re.compile(r"(<!-- not run: .+ -->\n+)?^```(\w+)\n((?s:.*?))^```", re.MULTILINE)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, *languages):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(bool(excuse), code) for excuse, language, code in found if language in languages]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_blocks_run(page, tmp_path):
    for _, code in blocks(page, "python"):
        compile(code, page.name, "exec")
    (tmp_path / "page.py").write_text(
        "\n".join(code for excused, code in blocks(page, "python") if not excused), encoding="utf-8"
    )
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr


def test_the_readmes_commands_run(tmp_path):
    lines = [line for _, code in blocks(ROOT / "README.md", "sh") for line in code.splitlines()]
    ours = [words for line in lines if (words := shlex.split(line, comments=True))[:1] == ["nightfold"]]
    runnable = [words for words in ours if words[1] not in ("serve", "mcp", "ingest", "worker", "consolidator")]
    assert runnable
    for words in runnable:
        done = subprocess.run([sys.executable, "-m", *words], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


@each_page
def test_commands_flags_and_settings_that_are_named_exist(page):
    from nightfold.schemas.settings.combined import Settings

    text, known = page.read_text(encoding="utf-8"), {name: flags(command) for name, command in commands()}
    for line in re.findall(r"(?:^|\$ |`|\| )nightfold ([a-z][^`|\n#>;&]*)", text, re.MULTILINE):
        matching = [name for name in known if f"{line} ".startswith(f"{name} ") or name.startswith(f"{line.strip()} ")]
        assert matching, line
        assert set(re.findall(r"(?<!\S)--[a-z-]+", line)) <= {*known[matching[0]], "--help"}, line
    named = {name.lower() for name in re.findall(r"NIGHTFOLD_(?!TEST_)([A-Z_]*[A-Z])\b(?![_*])", text)}
    assert named - {"user"} <= set(Settings.model_fields)


@each_page
def test_files_and_modules_that_are_named_exist(page):
    text = page.read_text(encoding="utf-8")
    paths = [path for path in re.findall(r"`(\w+/[\w./-]*)`", text) if (ROOT / path.partition("/")[0]).is_dir()]
    assert [path for path in paths if not (ROOT / path).exists()] == []
    for module in re.findall(r"python -m ([\w.]+)", text):
        path = ROOT / module.replace(".", "/")
        assert path.with_suffix(".py").exists() or (path / "__main__.py").exists(), module


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
