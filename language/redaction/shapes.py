"""Secrets that are known by their shape or their frame: a vendor's prefix, a key block, a flag, a card's number.

Every repetition is bounded or cannot restart, so the time is linear.
"""

import re
from collections.abc import Iterator

from nightfold.language.cuts import Span
from nightfold.language.redaction.values import REDACTED, is_random
from nightfold.language.redaction.words import Words, listed

_VENDOR_TOKEN = re.compile(
    r"""(?<![\w-])(?:
        (?:sk|rk|pk|gsk|xai|pplx|nvapi|tvly|glpat|glrt|glsa|pypi|whsec|shpat|shpss|dop_v1|lin_api|ntn|r8|hf|npm|gh[pousr]
          |github_pat|xox[abceprs]|xapp|GOCSPX|bk[a-z]{2}|dckr_pat|sbp|sq0atp|sq0csp|xkeysib|figd|PMAK|pcsk|lsv2|sntrys)[-_]
          (?=[\w-]{0,200}[A-Z0-9])(?![a-z0-9]{0,11}(?:[-_][a-z0-9]{1,11}){0,20}(?![\w-]))[\w-]{16,}
      | (?:AKIA|ASIA)[A-Z0-9]{16}\b
      | nf_[0-9a-f]{12}_[0-9a-f]{48}
      | (?:dapi|key-|SK)[0-9a-f]{32}\b
      | [0-9a-f]{32}-us\d\d?\b
      | (?:AIza|ATATT|AGE-SECRET-KEY-)[\w=-]{30,}
      | (?:SG|ya29|hvs)\.[\w-][\w.-]{19,}[\w-]
      | eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*
      | [MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}
      | (?:bot)?\d{8,10}:AA[\w-]{30,}
    )""",
    re.VERBOSE | re.ASCII,
)
_KEY_BLOCK = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:\s|\\[nr])*+(?:[A-Za-z0-9+/=]{16,}+|[A-Za-z-]{1,20}: [^\n]{0,100}"
    r"|[A-Za-z0-9+/=]{1,15}+(?=(?:\s|\\[nr])*+(?:-----END|=))))*+"
    r"(?:(?:\s|\\[nr])*+-----END [A-Z ]{0,30}-----)?"
)
_QUOTED = r"""'([^'\n]{1,200})'|"([^"\n]{1,200})\""""
_ARGUMENT = rf"""(?:{_QUOTED}|([^\s'"`-][^\s'"`]{{0,255}}))"""
_OPTIONS = r"\b[^\n|;&]{0,200}? "
# Each begins with a literal, which is found quickly, and holds the secret in the last group that matched.
_FRAMES = tuple(
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"://[^\s/:@]{0,128}:(?!\d{1,5}[/?#])([^\s/@]{0,64}+(?:@\w{0,8}+)?/[^\s/@]{1,64}+|[^\s/]{1,256})@(?=[\w\[])",
        r"hooks\.slack\.com/services/([\w/-]{16,})",
        r"discord(?:app)?\.com/api/webhooks/([\w/-]{16,})",
        r"[?&;](?i:key|sig|signature|auth|X-Amz-Signature|AccountKey|SharedAccessKey)=([\w%+/=.-]{16,})",
        r"earer +(?=[\w.~+/=-]{0,200}\d)([\w.~+/=-]{11,}[\w=])",
        r"uthorization[\"':= ]{1,5}(?i:basic|token) +([A-Za-z0-9+/=]{8,})",
        r" (?:-u|--user)[ =]?[\"']?(?!\d+:\d|\$)[^\s:]{1,128}:(?<!root:)(?!//)([^\s\"']{1,256})",
        rf"curl{_OPTIONS}(?:-u|--user) ?[\"']?[^\s:]{{1,128}}:([^\s\"']{{1,256}})",
        rf"m(?:ysql\w{{0,8}}|ariadb){_OPTIONS}-p{_ARGUMENT}",
        rf"(?:sshpass|docker login|az login|mongo(?:sh|dump|restore)?){_OPTIONS}-p ?{_ARGUMENT}",
        rf"redis-cli{_OPTIONS}-a {_ARGUMENT}",
        rf"(?:sqlcmd|mosquitto_[ps]ub|unzip|zip){_OPTIONS}-P ?{_ARGUMENT}",
        rf"ldap[a-z]{{3,6}}{_OPTIONS}-w {_ARGUMENT}",
        rf"7z{_OPTIONS}-p{_ARGUMENT}",
        rf"-(?:-password|-passphrase|-pass|storepass|keypass)[ =](?![a-z]{{1,6}} [a-z]){_ARGUMENT}",
        r"""echo ["']?[\w.-]{1,32}:([^\s"']{1,128})["']? ?\| ?(?:sudo )?chpasswd""",
        rf"echo {_ARGUMENT} ?\| ?(?:sudo -S|[^\n|;&]{{0,200}}?--password-stdin)",
        rf"htpasswd -\w{{0,4}}b\w{{0,4}} \S{{1,200}} \S{{1,64}} {_ARGUMENT}",
        rf"""(?:PASSWORD|SECRET|API_KEY|AUTH_KEY)["'], ?(?:{_QUOTED}) ?\)""",
        rf"ssh-keygen{_OPTIONS}-[NP] {_ARGUMENT}",
        r"net user \S{1,64} ([^\s/*]{4,128})(?= /|\r?\n|$)",
        rf"ConvertTo-SecureString (?:-String )?(?:{_QUOTED})",
        r"@[\w-]{1,63}(?:\.[a-z]{2,20}){1,3}(?: [/|] |:)(?=\S{0,60}\d)(?=\S{0,60}[A-Z!#$])([^\s/.,]{6,64}+)(?![/.]\w)",
        rf"smbclient{_OPTIONS}-U ?[^\s%]{{1,64}}%{_ARGUMENT}",
        rf"requirepass {_ARGUMENT}",
        rf"-pass(?:in|out)? pass:{_ARGUMENT}",
        rf"(?:IDENTIFIED|identified) (?i:with \w{{1,40}} )?(?i:by) (?:{_QUOTED})",
        rf"""(?:[aA]uth ?[=(] ?\(?|\.login\()["'][^"'\n]{{1,100}}["'], ?(?:{_QUOTED})""",
        r"<(?i:[\w:-]{0,20}(?:password|passwd|secret|api[_-]?key))>([^<\n]{1,200})</",
    )
)
_PLACEHOLDER = re.compile(r"\$[{(A-Za-z_][A-Za-z_{}()]*$|\$\{|[<{]|\*+$|(?i:password|pass|your[\w-]*)$")
_COOKIES = re.compile(
    r"""(?:[cC]ookie["']?[:=]| -b|--cookie) ?["']?"""
    r"""((?:[\w.-]{1,64}=[^\s;"']{0,4096}(?:; ?)?){1,50})"""
)
_COOKIE = re.compile(r"""([\w.-]{1,64})=([^\s;"']{8,})""")
_SESSION = re.compile(r"sess|sid|auth|token|jwt|login|remember", re.IGNORECASE)

_GROUPS = re.compile(r"(?<![\w.+/-])(?<!\d )[2-69]\d{3,18}(?:[ .-]\d{2,6}){0,5}(?![\w-])", re.ASCII)
_CODE_AFTER_DATE = re.compile(r"(?:[ ,|]{1,3}\d\d)?/\d{2,4}[ ,|]{1,3}(\d{3,4})\b")
_CARD = re.compile(
    r"(?:4\d|5[0-8]|2[2-7]|35|6\d|97)\d{14}|3[47]\d{13}|3[068]\d{12}|(?:4\d|62)\d{17}",
)


def by_shape(text: str, folded: str) -> Iterator[Span]:
    yield from (match.span() for pattern in (_VENDOR_TOKEN, _KEY_BLOCK) for match in pattern.finditer(text))
    for match in (match for pattern in _FRAMES for match in pattern.finditer(text)):
        value = match[match.lastindex or 0]
        if REDACTED not in value and not _PLACEHOLDER.match(value):
            yield match.span(match.lastindex or 0)
    for header in _COOKIES.finditer(text):
        cookies = _COOKIE.finditer(text, *header.span(1))
        yield from (cookie.span(2) for cookie in cookies if _SESSION.search(cookie[1]) or is_random(cookie[2]))
    yield from _cards(folded)


def _cards(folded: str) -> Iterator[Span]:
    """The number, and a security code after it. One order number in ten passes the check too."""
    for match in _GROUPS.finditer(folded):
        start, groups = match.start(), re.split("[ .-]", match[0])
        counts = range(len(groups), max(len(groups) - 3, 0), -1)
        count = next((count for count in counts if _is_card("".join(groups[:count]))), 0)
        if count and not listed(Words.INNOCENT).search(folded[max(start - 16, 0) : start]):
            yield start, match.end() if len(groups[-1]) > 2 else start + len(" ".join(groups[:count]))
            if code := _CODE_AFTER_DATE.match(folded, match.end()):
                yield code.span(1)


def _is_card(number: str) -> bool:
    return bool(_CARD.fullmatch(number)) and _passes_luhn(number)


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number)]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
