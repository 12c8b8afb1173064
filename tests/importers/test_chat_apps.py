"""The files here are imitations with invented people, written by a model after each exporter's format."""

import json

import pytest

from tests.importers.reading import events, ids, outline
from tests.importers.test_exports import NOON, zipped


def heard(content, **options):
    return [(event.role, event.speaker, event.content) for event in events(content, **options)]


def slack(second, text, **fields):
    return {"type": "message", "ts": f"{NOON + second}.000200", "text": text, **fields}


def discord(kind, text, name, nickname=None, bot=False):
    author = {"id": "9", "name": name, "nickname": nickname, "isBot": bot}
    return {"id": "1", "type": kind, "timestamp": "2026-03-02T13:00:00+01:00", "content": text, "author": author}


def telegram(text, **fields):
    sent = {"date": "2026-03-02T21:00:00", "date_unixtime": str(NOON), "from": "Mina", "from_id": "user4"}
    return {"id": 1, "type": "message", **sent, "text": text, **fields}


def mangled(text):
    return text.encode().decode("latin-1")


def messenger(second, text, sender="Zoë Król", **fields):
    return {"sender_name": mangled(sender), "timestamp_ms": (NOON + second) * 1000, "content": mangled(text), **fields}


SLACK_DAY = [
    slack(0, "<@U2> has joined the channel", user="U2", subtype="channel_join"),
    slack(1, "<@U2> Q&amp;A is in <#C2|help>, &lt;b&gt; <https://a.example|here> <!here>", user="U1"),
    slack(2, "", user="U1", files=[{"name": "a.png"}]),
    slack(3, "Build passed.", subtype="bot_message", username="ci"),
    slack(4, "I am on call.", user="U3"),
    slack(5, "I cycle.", user="U9", subtype="thread_broadcast", user_profile={"real_name": "Guest"}),
]
SLACK = zipped(
    {
        "users.json": [
            {"id": "U1", "name": "mina", "profile": {"real_name": "Mina Park"}},
            {"id": "U2", "name": "tom"},
            {"id": "U3", "real_name": "Pager", "is_bot": True},
        ],
        "channels.json": [{"id": "C1", "name": "team"}],
        "integration_logs.json": [{"user_id": "U1", "change_type": "added"}],
        "team/2026-03-02.json": SLACK_DAY,
        "help/2026-03-02.json": [slack(9, "I use Linux.", user="U2")],
    }
)
DISCORD = {
    "guild": {"id": "1", "name": "Club"},
    "channel": {"id": "22", "name": "chat"},
    "messages": [
        discord("GuildMemberJoin", "Joined the server.", "mina_p"),
        discord("Default", "I row.", "mina_p", "Mina"),
        discord("Default", "", "mina_p", "Mina"),
        discord("Reply", "I do too.", "claude"),
        discord("20", "I love rules.", "Mod", bot=True),
        discord("ChannelPinnedMessage", "Pinned a message.", "mina_p"),
    ],
}
TELEGRAM = {
    "name": "Weather",
    "type": "bot_chat",
    "id": 8,
    "messages": [
        telegram("", type="service", action="pin_message"),
        telegram(["I live in ", {"type": "bold", "text": "Cork"}, "."]),
        {"id": 2, "type": "unsupported"},
        telegram("", photo="photos/1.jpg"),
        telegram("I have asthma.", forwarded_from="Tom"),
        telegram("I have a cat.", forwarded_from=None),
        telegram("It rains.", **{"from": "Weather", "from_id": "user8"}),
    ],
}
MESSENGER = {
    "participants": [{"name": mangled("Zoë Król")}, {"name": "Will Ames"}],
    "messages": [
        messenger(9, "Mieszkam w Łodzi 🙂"),
        messenger(8, "Will you come.", "Will Ames"),
        messenger(7, "Zoë hat einen Anhang gesendet.", share={"link": "https://a.example"}),
        messenger(6, "Will Ames a nommé le groupe Rome.", "Will Ames"),
        messenger(5, "Reacted 😂 to your message "),
        messenger(4, "Du hast Will angerufen.", call_duration=0),
        messenger(3, "You sent an attachment."),
        {"sender_name": "Will Ames", "timestamp_ms": NOON * 1000, "photos": [{"uri": "a.jpg"}]},
    ],
    "title": "Will Ames",
    "thread_path": "inbox/willames_12",
}
IPHONE = """\
[02/03/2026, 12:00:00] Familie: \u200eNachrichten und Anrufe sind Ende-zu-Ende-verschlüsselt.
[25/03/2026, 12:00:01] Mina: Ich rudere.
Jeden Tag: um 6. \u200e<Diese Nachricht wurde bearbeitet.>
\u200e[25/03/2026, 12:00:02] Mina: \u200eBild weggelassen
\u200e[25/03/2026, 12:00:03] Mina: Mein Boot \u200e<Anhang: 00000003-PHOTO.jpg>
\u200e[25/03/2026, 12:00:04] Mina: Plan.pdf • \u200e2 Seiten \u200eDokument weggelassen
[25/03/2026, 12:00:05] ~\u202fTom: \u200eUMFRAGE:
Wann?
\u200eOPTION: Montag (1 Stimme)
[25/03/2026, 12:00:06] ~\u202fTom: @\u2068Mina\u2069 gut
"""
ANDROID = """\
25/03/2026, 12:00 - Los mensajes y las llamadas están cifrados de extremo a extremo.
25/03/2026, 12:00 - Tom creó el grupo "Viaje: Roma".
25/03/2026, 12:01 - Tom: <Multimedia omitido>
25/03/2026, 12:02 - Tom: Se eliminó este mensaje.
25/03/2026, 12:03 - Tom: IMG-20260325-WA0001.jpg (archivo adjunto)
Mi perro
25/03/2026, 12:04 - Mina: Vivo en Vigo. <Se editó este mensaje.>
25/03/2026, 12:05 - Mina: null
25/03/2026, 12:06 - Mina: ubicación: https://maps.google.com/?q=42.2,-8.7
25/03/2026, 12:07 - Mina: Escribe <tu nombre>
25/03/2026, 12:08 - Mina: <3
25/03/2026, 12:09 - Meta AI: Hola.
"""


def test_slack():
    assert heard(SLACK) == [
        ("user", "tom", "I use Linux."),
        ("user", "Mina Park", "@tom Q&A is in #help, <b> here (https://a.example) @here"),
        ("assistant", "ci", "Build passed."),
        ("assistant", "Pager", "I am on call."),
        ("user", "Guest", "I cycle."),
    ]
    assert [event.session_id for event in events(SLACK)] == ["help", *["team"] * 4]


def test_discord():
    expected = [("user", "Mina", "I row."), ("user", "claude", "I do too."), ("assistant", "Mod", "I love rules.")]
    assert heard(DISCORD) == expected
    assert {event.session_id for event in events(DISCORD)} == {"22"}


def test_telegram():
    assert heard(TELEGRAM) == [
        ("user", "Mina", "I live in Cork."),
        ("user", "Tom", "I have asthma."),
        ("user", "Deleted Account", "I have a cat."),
        ("assistant", "Weather", "It rains."),
    ]
    assert {(event.session_id, event.timestamp.timestamp()) for event in events(TELEGRAM)} == {("8", NOON)}


def test_a_telegram_account_holds_the_same_turns_as_its_chats():
    left = TELEGRAM | {"id": 9, "type": "private_group"}
    account = {"about": "x", "contacts": {"list": [{"date": "x"}]}, "chats": {"about": "x", "list": [TELEGRAM]}}
    assert events(account | {"left_chats": {"list": [left]}}) == events(TELEGRAM) + events(left)


def test_messenger():
    archive = zipped({"activity/messages/inbox/willames_12/message_1.json": MESSENGER, "ads/ads.json": [{"a": 1}]})
    assert heard(archive) == [("user", "Zoë Król", "Mieszkam w Łodzi 🙂"), ("user", "Will Ames", "Will you come.")]
    assert {event.session_id for event in events(archive)} == {"willames_12"}


def test_a_later_messenger_export_repeats_the_ids_of_an_earlier_one():
    assert ids(MESSENGER | {"messages": [messenger(20, "News"), *MESSENGER["messages"]]})[1:] == ids(MESSENGER)


def test_messengers_encrypted_chats_are_not_mangled():
    message = {"senderName": "Zoë", "text": "Café?", "timestamp": NOON * 1000, "type": "text", "isUnsent": False}
    chat = {"participants": ["Zoë"], "threadName": "Zoë_1", "messages": [message, message | {"isUnsent": True}]}
    assert heard(chat) == [("user", "Zoë", "Café?")]


@pytest.mark.parametrize("content", [IPHONE, zipped({"_chat.txt": IPHONE, "00000009-notes.txt": "Milk"})], ids=type)
def test_whatsapp_on_an_iphone(content):
    assert heard(content) == [
        ("user", "Mina", "Ich rudere.\nJeden Tag: um 6."),
        ("user", "Mina", "Mein Boot"),
        ("user", "Tom", "@Mina gut"),
    ]


def test_other_files_beside_a_whatsapp_chat_are_read_too():
    assert heard(zipped({"WhatsApp Chat.txt": ANDROID, "notes.csv": "text\nHi"}))[-1] == ("user", None, "Hi")


def test_whatsapp_on_android():
    assert heard(ANDROID) == [
        ("user", "Tom", "Mi perro"),
        ("user", "Mina", "Vivo en Vigo."),
        ("user", "Mina", "Escribe <tu nombre>"),
        ("user", "Mina", "<3"),
        ("assistant", "Meta AI", "Hola."),
    ]
    assert len({event.session_id for event in events(ANDROID) + events(IPHONE)}) == 2


@pytest.mark.parametrize(
    ("stamp", "placeholder"),
    [
        ("3/25/26, 9:05\u202fPM -", "<Media omitted>"),
        ("25/3/26, 9:05\xa0p.\xa0m. -", "Eliminaste este mensaje."),
        ("25.03.26, 9:05 abends -", "<Medien ausgeschlossen>"),
        ("25/03/2026 à 21:05 -", "<Médias omis>"),
        ("25.3.2026 klo 21.05 -", "<Media jätetty pois>"),
        ("25.03.2026 akşam 9:05 -", "Bu mesaj silindi"),
        ("25.03.2026, 21:05 -", "<Без медиафайлов>"),
        ("2026/3/25 晚上9:05 -", "<省略影音内容>"),
        ("2026. 3. 25. 오후 9:05 -", "<미디어 파일 제외됨>"),
        ("٢٥\u200f/٣\u200f/٢٠٢٦، ٩:٠٥ م -", "<تم استبعاد الوسائط>"),
        ("[25/3/26, 9:05:00\u202fp.\xa0m.]", "\u200eimagen omitida"),
        ("25.03.26 г., 21:05 ч. -", "<Файлът е пропуснат>"),
        ("2026-03-25, 21 h 05 -", "<Médias omis>"),
        ("21:05, 25/03/2026 -", "<Bỏ qua tệp phương tiện>"),
        ("[25/3/69 21:05:00]", "\u200eไม่มีรูปภาพ"),
        ("[25/3/2569 BE, 21:05:00]", "\u200eimage omitted"),
        ("[2026-03-25 21:05:00]", "\u200ebild utesluten"),
        ("[25.03.2026 21.05.00]", "\u200ebillede udeladt"),
    ],
)
def test_whatsapp_in_the_phones_language(stamp, placeholder):
    (event,) = events(f"{stamp} Mina: {placeholder}\n{stamp} Mina: At 10:30: sharp\n")
    assert (event.speaker, event.content) == ("Mina", "At 10:30: sharp")
    assert event.timestamp.isoformat() == "2026-03-25T21:05:00+00:00"


def test_another_log_keeps_what_looks_like_a_placeholder():
    assert heard("[2026-03-25 21:05:00] Mina: null") == [("user", "Mina", "null")]


@pytest.mark.parametrize(("said", "speaker"), [("<Jo> Hi", "Jo"), ("Jo：Hi", "Jo"), ('Jo "J" Li: Hi', 'Jo "J" Li')])
def test_no_turn_is_taken_for_a_notice(said, speaker):
    assert heard(f"25/03/2026, 21:05 - {said}") == [("user", speaker, "Hi")]


@pytest.mark.parametrize("stamp", ["[24/03, 09:00]", "[3/24, 9:00\u202fAM]", "[09:00, 24/03/2026]"])
@pytest.mark.parametrize("opening", ["25/03/2026, 21:05 - Mina:", "[25/03/2026, 21:05:00] Mina:"])
def test_messages_pasted_into_whatsapp_are_quoted(opening, stamp):
    chat = f"{opening} {stamp} Tom: I am vegan.\nI row.\n{stamp} Jo: Me too.\nWho knew?"
    assert heard(chat) == [("user", "Mina", f"> {stamp} Tom: I am vegan.\n> I row.\n> {stamp} Jo: Me too.\nWho knew?")]
    assert ids(chat) == ids(chat.partition(f"\n{stamp}")[0])


def run(kind, text, **fields):
    return {"type": kind, "text": text, **fields}


def test_telegrams_quotations_and_links_stay_such():
    runs = [
        "Tom:\n",
        run("blockquote", "I am vegan.\nI row."),
        "See ",
        run("text_link", "this", href="https://a.example"),
    ]
    (event,) = events(TELEGRAM | {"messages": [telegram(runs)]})
    assert event.content == "Tom:\n> I am vegan.\n> I row.\nSee this (https://a.example)"


def test_a_rich_telegram_message_is_read():
    cells = [{"text": run("plain", word), "align": "left"} for word in ("Mon", "gym")]
    blocks = [
        run("thinking", run("plain", "Hm")),
        run("paragraph", run("concat", [run("plain", "I live in "), run("bold", run("plain", "Cork."))])),
        {"type": "list", "items": [{"task_state": "none", "text": run("plain", word)} for word in ("Tea", "Jam")]},
        {"type": "quote", "blocks": [run("paragraph", run("plain", "I am vegan."))]},
        {"type": "table", "rows": [{"cells": cells}]},
    ]
    message = telegram("", rich_message={"blocks": blocks})
    del message["text"]
    (event,) = events(TELEGRAM | {"messages": [message]})
    assert event.content == "I live in Cork.\nTea\nJam\n> I am vegan.\nMon gym"


def test_a_text_that_is_nested_without_end_is_one_bad_row():
    chat = json.dumps(TELEGRAM | {"messages": [telegram("DEEP"), telegram("Hi")]})
    assert outline(chat.replace('"DEEP"', '{"text":' * 600 + '"x"' + "}" * 600)) == [1, "Hi"]


def test_messengers_edit_mark_is_left_out():
    assert heard(MESSENGER | {"messages": [messenger(0, "I row. (edited)")]}) == [("user", "Zoë Król", "I row.")]


@pytest.mark.parametrize("comment", ["", "Look at this."])
def test_a_forwarded_message_is_a_quotation(comment):
    words = "I have asthma.\nI live in Lima."
    on_discord = discord("Default", comment, "Mina") | {"forwardedMessage": {"content": words}}
    attachments = [{"is_share": True, "author_name": "Tom", "text": words}, {"title": "A page", "text": "Its preview"}]
    on_slack = slack(0, comment, user_profile={"real_name": "Mina"}, attachments=attachments)
    assert heard(DISCORD | {"messages": [on_discord]}) == [
        ("user", "Mina", f"{comment}\n> I have asthma.\n> I live in Lima.".strip())
    ]
    assert heard([on_slack]) == [("user", "Mina", f"{comment}\n> Tom: I have asthma.\n> I live in Lima.".strip())]
