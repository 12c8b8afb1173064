"""Blanks out credentials before a text is published, stored or shown to a model.

A secret is known by its shape, by a label beside it, or by the question that it answers. Each finder looks a bounded
way around what it finds, so the time is linear.
"""

from nightfold.language.redaction.blanking import LEFT_OUT, asks_for_secret, redact, redact_answer
from nightfold.language.redaction.labels import is_secret_field
from nightfold.language.redaction.values import REDACTED

__all__ = ["LEFT_OUT", "REDACTED", "asks_for_secret", "is_secret_field", "redact", "redact_answer"]
