"""The outcome of one check."""

from dataclasses import dataclass

PASSED, FAILED, NOT_CHECKED = "passed", "failed", "not checked"


@dataclass(frozen=True)
class Check:
    status: str
    subject: str
    message: str = ""
