"""Why a statement is believed."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from symstat.verify.claims import Claim

type Check = Literal["numeric", "definition", "theorem", "unverified"]


class Method(IntEnum):
    """How a statement was established, from the weakest evidence to the strongest."""

    UNVERIFIED = 0  # the verifier could not evaluate the claim
    DEFINITION = 1  # it introduces notation, or asserts nothing
    THEOREM = 2  # it cites a theorem by name
    COMPUTED = 3  # its numbers were computed with error control
    VERIFIED = 4  # the claim held at every point that the verifier tried


@dataclass(frozen=True)
class Evidence:
    """`rule` is the id of the rule, theorem or sentence by which the statement is made."""

    method: Method
    rule: str
    claim: Claim | None = None


_CHECKS: dict[Method, Check] = {
    Method.UNVERIFIED: "unverified",
    Method.DEFINITION: "definition",
    Method.THEOREM: "theorem",
    Method.COMPUTED: "numeric",
    Method.VERIFIED: "numeric",
}


def find_weakest_check(evidence: Iterable[Evidence]) -> Check:
    """Return a step's label: that of its weakest claim, or without claims, that of its sentence."""
    items = list(evidence)
    decisive = [item for item in items if item.claim] or items
    return _CHECKS[min((item.method for item in decisive), default=Method.DEFINITION)]
