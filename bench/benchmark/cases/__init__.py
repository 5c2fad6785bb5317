"""A case takes the session and returns its tables. Its docstring is its line in --help."""
from collections.abc import Callable

from ..session import Session
from ..tables import Table
from . import (closed_loop, commands, conversion, crowd, inputs, memprof, nightly, pages, profiles,
               start_up)

Case = Callable[[Session], list[Table]]

CASES: dict[str, Case] = {
    "generate": conversion.reference,
    "start-up": start_up.debug_forms,
    "inputs": inputs.forms,
    "chains": inputs.chains,
    "growth": inputs.growth,
    "profiles": profiles.merge_and_convert,
    "memprof": memprof.convert,
    "commands": commands.every_command,
    "pages": pages.write_and_open,
    "batch": nightly.batch,
    "rates": nightly.rates,
    "crowd": crowd.many_binaries,
    "loop": closed_loop.rebuild,
}
