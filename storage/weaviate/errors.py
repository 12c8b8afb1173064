"""What Weaviate's refusals mean. Over gRPC most share one status code, so the wording has to tell them apart."""

import re

from nightfold.schemas.errors import NightfoldError, SetupError, UnavailableError
from nightfold.storage.features import other_width

USAGE_LIMIT = "USAGE_LIMIT_EXCEEDED"

# For one object of a batch, Weaviate gives the wording without the code.
_USAGE_LIMIT = re.compile(rf"{USAGE_LIMIT}|count limit of \d+ reached|usage limit")
_RESTRICTED = re.compile(r"CONFIG_NOT_ALLOWED")
_NO_TENANT = re.compile(r"tenant not found")
_NO_COLLECTION = re.compile(r"could not find class|class\b.{0,140} not (found|present)|non-existing index")
_NO_RIGHT = re.compile(r"unauthorized|unauthenticated|forbidden|permission_denied|extract auth", re.IGNORECASE)
_OTHER_WIDTH = re.compile(r"vector lengths don't match|vector of the wrong size|inconsistent vector lengths")
_TOO_LARGE = re.compile(r"larger than max")
_STUCK = re.compile(r"already shut or dropped")
_READ_ONLY = re.compile(r"read.?only", re.IGNORECASE)
_TLS = re.compile(r"certificate|\bssl\b|\btls\b", re.IGNORECASE)
_QUOTED = 300


class NoTenantError(UnavailableError):
    """To a read, the scope is empty. A write that meets it is tried again."""


class NoCollectionError(UnavailableError):
    """Nothing was written yet, or Weaviate has not loaded its schema."""


class TooLargeError(UnavailableError):
    """The answer does not fit one message."""


class StuckTenantError(UnavailableError):
    """Weaviate 1.39 leaves a tenant shut that was deactivated during a request, until it is deactivated again."""


def refusal(where: str, said: str) -> NightfoldError:
    quoted = f"Weaviate at {where} said: {said[:_QUOTED]}."
    if _USAGE_LIMIT.search(said):
        return SetupError(f"{quoted} That is a usage limit. Raise it, or change the cluster's plan.")
    if _RESTRICTED.search(said):
        return SetupError(f"{quoted} Nightfold needs flat indexes without compression. Use a plan that allows them.")
    if _NO_RIGHT.search(said):
        return SetupError(f"{quoted} Check NIGHTFOLD_WEAVIATE_API_KEY and the rights of its user.")
    if _OTHER_WIDTH.search(said):
        return other_width()
    if _READ_ONLY.search(said):
        return refused_writes(quoted)
    for wording, kind in (
        (_NO_TENANT, NoTenantError),
        (_NO_COLLECTION, NoCollectionError),
        (_TOO_LARGE, TooLargeError),
        (_STUCK, StuckTenantError),
    ):
        if wording.search(said):
            return kind(f"{quoted} Try again.")
    return UnavailableError(f"{quoted} Try again, and see its log if this lasts.")


def refused_writes(symptom: str) -> UnavailableError:
    return UnavailableError(f"{symptom} It refuses writes when its disk or memory is nearly full: see its log.")


def unreachable(where: str, setting: str, cause: str) -> UnavailableError:
    remedy = f"Start it, or check {setting}."
    if _TLS.search(cause):
        remedy = f"Check http or https in {setting}, and name a private certificate authority in SSL_CERT_FILE."
    return UnavailableError(f"Cannot reach Weaviate at {where}. {remedy} The cause: {cause[:_QUOTED]}")
