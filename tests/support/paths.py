"""Where the program under test, the test programs and the cache are."""
import os
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
PROGRAMS = REPOSITORY / "tests/programs"
PROFMILL = Path(os.environ.get("PROFMILL", REPOSITORY / "build/profmill")).resolve()
CACHE = Path(os.environ.get("PROFMILL_TEST_CACHE", REPOSITORY / "build/test-cache")).resolve()
