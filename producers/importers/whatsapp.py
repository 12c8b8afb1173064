"""WhatsApp's text export, in the phone's language. Its notices are told by their form wherever they have one."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nightfold.producers.importers.text import quoted

_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
_MORNING = r"a\.? ?m\.?|vorm\.|morgens|vormittags|ÖÖ|öğleden önce|sabah|上午|早上|凌晨|清晨|午前|오전|ص|π\.μ\.|da manhã"
_NIGHT = r"nachts|gece(?: yarısı)?|半夜|da madrugada"
_AFTERNOON = (
    r"p\.? ?m\.?|nachm\.|mittags|nachmittags|abends|ÖS|öğleden sonra|öğle|akşam(?:üstü)?|"
    r"下午|中午|傍晚|晚上|午後|오후|م|μ\.μ\.|da tarde|da noite"
)
_PERIOD = f"{_MORNING}|{_NIGHT}|{_AFTERNOON}"
_LINE = re.compile(
    r"(?P<iphone>\[)?(?P<date>\d{1,4}[-./] ?\d{1,2}[-./] ?\d{1,4})(?:\.| г\.| р\.| BE)?(?P<comma>[,،])? "
    r"(?:(?:à|às|klo|kl\.) )?"
    rf"(?:(?P<before>{_PERIOD}) ?)?(?P<hour>\d\d?)(?:[:.]| h )(?P<minute>\d\d)(?(iphone)[:.](?P<second>\d\d))"
    rf"(?: ?(?P<after>{_PERIOD})| ч\.)?(?(iphone)\]| [-–]) (?P<rest>.*)".replace(" ", r"\s"),
    re.IGNORECASE,
)
# Vietnamese puts the clock first.
_CLOCK_FIRST = re.compile(r"^(\[?)(\d\d?:\d\d(?::\d\d)?),? (\d\d?/\d\d?/\d{2,4})(?=\] | - )")
# Thai phones count from 543 BC, and WhatsApp dates from their year 2552.
_BUDDHIST_YEAR = re.compile(r"(?<=/)(?:25)?(5[2-9]|[67]\d)$")
# How messages look that were copied from another chat. An export's own stamps in brackets have seconds.
PASTED = re.compile(r"\[(?=[^\]]*\d[./-]\d)[^\]:]*\d:\d\d[^\]:]*\] [^:]{1,60}: ")
_SAID = re.compile(r"(?P<name>[^:]{1,60}?)\s?:(?:\s|$)")
_SAID_IN_OTHER_LOGS = re.compile(r"<[^<>]+>|[^:：]{1,60}[:：](?!//|(?<=\d:)\d)")
_QUOTATION_MARK = re.compile('["“”„«»]')
# An iPhone puts a direction mark before each of its own phrases.
_IPHONES_OWN = re.compile("\u200e(?![\u2066-\u2068@]).*")
_ANDROIDS_OWN = re.compile(
    r"<(?:[^\W\d_]+[ '’.-]+[^<>=\"]+|[^\x00-\x7f]+)>|null|[^\n:]{1,30}: https://maps\.google\.com/\?q=\S+|"
    r"(?:[A-Z]{3}-\d{8}-WA\d+\.?\w*|"
    r"[^\n]+\.(?:vcf|pdf|docx?|xlsx?|pptx?|zip|opus|jpe?g|png|mp[34])) [(（][^()]{2,30}[)）]"
)
_POLL = re.compile(r"[^\W\da-z]+ ?:\n.*\n[^\W\da-z]+ ?: .*\)", re.DOTALL)
_EDITED = re.compile(
    r"\s<(?=[^<>]{5,60}>$)[^<>]*(?:edited|editad|editó|bearbeitet|modifi|bewerkt|edytowan|düzenlen|diedit|rediger|"
    r"измен|редаг|編集|编辑|編輯|수정|تعديل|נערכה|एडिट|chỉnh sửa|แก้ไข)[^<>]*>$"
)
# Android writes these as if their sender had typed them.
_PHRASES = """
this message was deleted|you deleted this message|missed voice call|missed video call|waiting for this message
live location shared|diese nachricht wurde gelöscht|du hast diese nachricht gelöscht|verpasster sprachanruf
verpasster videoanruf|se eliminó este mensaje|este mensaje fue eliminado|eliminaste este mensaje|llamada perdida
llamada de voz perdida|videollamada perdida|ce message a été supprimé|vous avez supprimé ce message
appel vocal manqué|appel vidéo manqué|mensagem apagada|esta mensagem foi apagada|essa mensagem foi apagada
você apagou esta mensagem|chamada de voz perdida|chamada de vídeo perdida|questo messaggio è stato eliminato
hai eliminato questo messaggio|chiamata vocale persa|videochiamata persa|dit bericht is verwijderd
u hebt dit bericht verwijderd|je hebt dit bericht verwijderd|gemiste spraakoproep|gemiste video-oproep
ta wiadomość została usunięta|usunąłeś(-ęłaś) tę wiadomość|nieodebrane połączenie głosowe|bu mesaj silindi
bu mesajı sildiniz|cevapsız sesli arama|cevapsız görüntülü arama|данное сообщение удалено|это сообщение удалено
вы удалили данное сообщение|вы удалили это сообщение|пропущенный аудиозвонок|пропущенный видеозвонок
це повідомлення видалено|pesan ini telah dihapus|pesan ini dihapus|anda menghapus pesan ini|tin nhắn này đã bị xóa
このメッセージは削除されました|このメッセージを削除しました|삭제된 메시지입니다|이 메시지는 삭제되었습니다|此消息已删除
这条消息已被删除|你删除了这条消息|此訊息已刪除|ข้อความนี้ถูกลบแล้ว|تم حذف هذه الرسالة|لقد حذفت هذه الرسالة|הודעה זו נמחקה
यह मैसेज डिलीट कर दिया गया है
"""
_NOTICES = frozenset(re.split(r"[|\n]", _PHRASES.strip()))


class Opening(NamedTuple):
    """A message's first line."""

    time: str
    speaker: str | None
    text: str
    on_iphone: bool


def is_whatsapps(head: Sequence[str]) -> bool:
    """Many other logs begin their lines with [2026-03-02 10:00:00], so that alone is not enough."""
    line = next((found for line in head if (found := _LINE.match(_regular(line)))), None)
    return line is not None and (not line["iphone"] or bool(line["comma"] or _MARKS.search("".join(head))))


def opening_of(line: str) -> Opening | None:
    if not (found := _LINE.match(unmarked := _regular(line))):
        return None
    hour, period = int(found["hour"]), re.sub(r"\s", " ", found["before"] or found["after"] or "")
    if period:
        is_late = re.fullmatch(_AFTERNOON, period, re.IGNORECASE) or (re.fullmatch(_NIGHT, period) and 6 < hour < 12)
        hour = hour % 12 + 12 * bool(is_late)
    date = _BUDDHIST_YEAR.sub(lambda year: str(2500 + int(year[1]) - 543), "".join(found["date"].split()))
    time = f"{date} {hour}:{found['minute']}:{found['second'] or '00'}"
    said = _SAID.match(found["rest"])
    if not said and _SAID_IN_OTHER_LOGS.match(found["rest"]):
        return None
    # A colon within a quotation belongs to a notice: Ravi created the group "Trip: Rome".
    if not said or len(_QUOTATION_MARK.findall(said["name"])) % 2:
        return Opening(time, None, "", bool(found["iphone"]))
    # The text keeps its marks. It begins after the speaker's colon, and the clock has the others.
    text = line.split(":", unmarked[: found.start("rest")].count(":") + 1)[-1].strip()
    if found["iphone"] and line.startswith(("\u200e", "\u200f")):
        text = _caption(text, line[0])
    return Opening(time, said["name"].lstrip("~").strip(), text, bool(found["iphone"]))


def words_of(opening: Opening, more: Sequence[str]) -> str:
    """What the sender typed: nothing for a notice, and for a picture its caption."""
    lines = [opening.text, *more]
    if not opening.speaker or (opening.on_iphone and _IPHONES_OWN.match(opening.text)):
        return ""
    if opening.on_iphone:
        lines = [_IPHONES_OWN.sub("", line).rstrip() for line in lines]
    elif _ANDROIDS_OWN.fullmatch(_EDITED.sub("", _MARKS.sub("", opening.text))):
        del lines[0]
    text = _EDITED.sub("", _MARKS.sub("", "\n".join(lines)).strip())
    return "" if text.rstrip(".。।").lower() in _NOTICES or _POLL.fullmatch(text) else _pasted_as_quoted(text)


def _regular(line: str) -> str:
    return _CLOCK_FIRST.sub(r"\1\3, \2", _MARKS.sub("", line))


def _pasted_as_quoted(text: str) -> str:
    lines = text.split("\n")
    if pasted := [number for number, line in enumerate(lines) if PASTED.match(line)]:
        span = slice(pasted[0], pasted[-1] + 1)
        lines[span] = [quoted("\n".join(lines[span]))]
    return "\n".join(lines)


def _caption(text: str, mark: str) -> str:
    """Of a line with an attachment. A document has its name where a picture has its caption."""
    before = text.rpartition(mark)[0] if mark in text else text
    return "" if re.search(r" • |\.\w{2,4}\s*$", before) else before
