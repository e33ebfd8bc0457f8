"""Why a depth's interval has no upper end: each code, with its cause and its remedy."""

from collections.abc import Iterable
from typing import Literal

NoUpperEnd = Literal["touching", "branched", "several", "tight", "beyond_reach"]

# Where several hold, the first is stated.
MESSAGES: dict[NoUpperEnd, str] = {
    "touching": "The crack's faces seem to touch. The current crosses there, so more depth may be "
    "hidden below. Record it under a load that opens it, or check it with ultrasound.",
    "branched": "The crack may be branched, and a branch that dives under the trunk hardly shows. "
    "Check its depth by another method, such as ultrasound.",
    "several": "It seems to be several cracks, and a deep one can hide behind a shallow one. Check "
    "its depth by another method, such as ultrasound.",
    "tight": "The crack seems so tight that heat crosses it, so more depth may be hidden. Record "
    "it under a load that opens it, or check it with ultrasound.",
    "beyond_reach": "The crack may be too deep for this pulse, or too short for its depth, so a "
    "deeper one would look the same. Heat for longer: a pulse four times as long reaches twice as "
    "deep.",
}


def foremost(codes: Iterable[NoUpperEnd | None]) -> NoUpperEnd | None:
    """The one to state, of several that hold."""
    holding = set(codes)
    return next((code for code in MESSAGES if code in holding), None)
