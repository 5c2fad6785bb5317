"""How closely two profiles agree, as llvm-profdata reads them."""
import enum
import filecmp
from pathlib import Path

from .measuring import run
from .session import PROFDATA


class Agreement(enum.IntEnum):
    DIFFERENT = 0
    SAME_TOTAL = 1
    SAME_PROFILE = 2
    SAME_BYTES = 3

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


def same_bytes(first: Path, second: Path) -> bool:
    filecmp.clear_cache()
    return filecmp.cmp(first, second, shallow=False)


def as_text(profile: Path) -> str:
    return run([PROFDATA, "merge", "--sample", "--text", "-o", "-", profile]).stdout


def total(text: str) -> int:
    """The sum of the top-level functions' totals."""
    return sum(int(line.rsplit(":", 2)[1]) for line in text.splitlines() if line[0] != " ")


def agreement(first: Path, second: Path) -> Agreement:
    if same_bytes(first, second):
        return Agreement.SAME_BYTES
    first_text, second_text = as_text(first), as_text(second)
    if first_text == second_text:
        return Agreement.SAME_PROFILE
    return Agreement.SAME_TOTAL if total(first_text) == total(second_text) else Agreement.DIFFERENT
