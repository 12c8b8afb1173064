"""Exports as they lie on a disk, with the files that their apps keep beside them."""

from io import BytesIO
from zipfile import ZipFile

import pytest

from nightfold.producers.importers.options import ImportOptions
from nightfold.producers.importers.reader import read_file
from tests.importers.reading import events, jsonl
from tests.importers.test_chat_apps import IPHONE, SLACK, TELEGRAM
from tests.importers.test_exports import zipped
from tests.importers.test_transcripts import CLAUDE_CODE

SESSION = "shop/0b0e7c1a-1111-4222-8333-444455556666"
NOT_SAID = "User: I am a file.\nAssistant: So you are.\n"


def in_folder(folder):
    return [item.event for item in read_file(folder, ImportOptions(user_id="emma"))]


@pytest.mark.parametrize(
    ("name", "content", "beside"),
    [
        (f"{SESSION}.jsonl", jsonl(*CLAUDE_CODE), f"{SESSION}/tool-results/a.txt"),
        (f"{SESSION}.jsonl", jsonl(*CLAUDE_CODE), "shop/sessions-index.json"),
        ("ChatExport_2026-03-02/result.json", TELEGRAM, "ChatExport_2026-03-02/files/a.txt"),
        ("WhatsApp Chat - Tom/_chat.txt", IPHONE, "WhatsApp Chat - Tom/00000009-a.txt"),
    ],
    ids=["tool result", "index", "telegram", "whatsapp"],
)
def test_only_the_conversations_are_read(name, content, beside, tmp_path):
    archive = zipped({name: content, beside: NOT_SAID})
    ZipFile(BytesIO(archive)).extractall(tmp_path)
    assert in_folder(tmp_path / name.partition("/")[0]) == events(archive) == events(content)


def test_a_folder_reads_like_its_archive_without_hidden_folders_and_links(tmp_path):
    ZipFile(BytesIO(SLACK)).extractall(tmp_path)
    (tmp_path / ".trash").mkdir()
    (tmp_path / ".trash/2026-03-02.json").write_text("[")
    (tmp_path / "team/2026-03-03.json").symlink_to(tmp_path / "help/2026-03-02.json")
    assert in_folder(tmp_path) == events(SLACK)
