import pytest

from nightfold.schemas.errors import InvalidInputError
from tests.importers.reading import events, ids, items, outline, said

CLEAN = """\
user_id,role,content,timestamp
emma,user,"Grüße, aus Köln",2026-03-17T10:00:00
emma,assistant,"Two
lines",2026-03-17T10:01:00
"""
SEMICOLONS = CLEAN.replace(",", ";").replace("e; a", "e, a")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.encode("utf-32"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("ü", "u\u0308"),
        SEMICOLONS,
        "sep=;\n" + SEMICOLONS.replace('"Grüße, aus Köln"', "Grüße, aus Köln"),
        SEMICOLONS.replace(";", "\t"),
        SEMICOLONS.replace(";", ", "),
        "Messages,,,\nExported on: 2026-03-18,,,\n,,,\n" + CLEAN + ",,,\n\n",
        CLEAN.replace("user_id,role,content,timestamp", " User ID ,ROLE,Message,Created At (UTC)"),
        CLEAN.replace("user_id,role,content,timestamp", "Nutzer-ID,Rolle,Nachricht,Zeitstempel"),
        CLEAN.replace("user_id,role,content,timestamp", "用户ID,角色,内容,时间"),
        CLEAN.replace("emma,assistant", "user_id,role,content,timestamp\nemma,Assistant"),
        CLEAN.replace("2026-03-17T", "17.03.2026 "),
        CLEAN.replace("2026-03-17T", "3/17/2026 "),
        CLEAN.replace("timestamp", "date,time").replace("17T", "17,"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(content):
    assert events(content) == events(CLEAN)


def test_the_clean_table():
    first, second = events(CLEAN)
    assert (first.content, first.timestamp.isoformat()) == ("Grüße, aus Köln", "2026-03-17T10:00:00+00:00")
    assert (second.role, second.content) == ("assistant", "Two\nlines")


def test_other_columns_are_metadata():
    (event,) = events('text,metadata,Channel,attachments,note\nHi,"{""a"": 1}",web,cv.pdf,\n')
    assert event.metadata == {"a": 1, "Channel": "web", "attachments": "cv.pdf"}


def test_a_user_column_is_the_owner_unless_one_is_given():
    table = "user,message\nJonas,Hi\n"
    assert [(e.user_id, e.speaker) for e in events(table, user_id=None)] == [("Jonas", None)]
    assert [(e.user_id, e.speaker) for e in events(table, user_id="team")] == [("team", "Jonas")]


def test_a_row_may_hold_a_question_and_its_answer():
    assert said("User,Assistant\nHi,Hello\nBye,\n") == [("user", "Hi"), ("assistant", "Hello"), ("user", "Bye")]


def test_bad_rows_are_reported_by_their_first_line():
    table = 'role,text\nuser,"a\nb"\nuser,one, two\nuser,"never closed\nuser,kept\nuser,"also kept"\nuser,\nking,hi\n'
    assert outline(table) == ["a\nb", 4, 5, "kept", "also kept", 8, 9]


def test_an_unquoted_table_may_hold_quotations():
    assert outline('role\ttext\nuser\t"Dune" is my favourite\n') == ['"Dune" is my favourite']


def test_a_long_cell_is_not_cut():
    assert len(events(f"role,text\nuser,{'x' * 300_000}\n")[0].content) == 300_000


def test_two_columns_of_one_name_are_refused():
    with pytest.raises(InvalidInputError, match="two columns are named 'text'"):
        items("text,Text\na,b\n")


def test_a_sender_is_known_in_other_languages_and_changes_no_id():
    table = "Expéditeur;Message\nEmma;Salut\nNoah;Je suis végane.\nBot;Bonjour\n"
    heard = [(event.role, event.speaker) for event in events(table, me="Emma")]
    assert heard == [("user", None), ("user", "Noah"), ("assistant", None)]
    assert ids(table) == ids(table.replace("Expéditeur", "Autre"))


def test_a_row_with_only_an_attachment_is_no_error():
    assert outline("Author,Content,Attachments\nMina,,a.png\nMina,Hi,\nMina,,\n") == ["Hi", 4]


def test_a_time_as_powershell_writes_it():
    (event,) = events("time,text\n/Date(1772452800000)/,Hi\n")
    assert event.timestamp.isoformat() == "2026-03-02T12:00:00+00:00"
