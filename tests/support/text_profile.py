"""A reader of LLVM's text sample profiles that shares nothing with the product's."""
import re
from dataclasses import dataclass, field

BODY = re.compile(r"(\d+)((?: \S+:\d+)*)")


@dataclass
class Function:
    """Locations are strings as the file has them: "3" or "3.1"."""

    name: str
    total: int
    head: int = 0
    body: dict = field(default_factory=dict)  # location -> count
    targets: dict = field(default_factory=dict)  # location -> {callee: count}
    inlined: dict = field(default_factory=dict)  # (location, callee) -> Function
    metadata: dict = field(default_factory=dict)  # "CFGChecksum" or "Attributes" -> number

    def walk(self):
        """This function and all that is inlined in it."""
        yield self
        for callee in self.inlined.values():
            yield from callee.walk()


def parse_profile(text):
    """The top-level functions by name, in the file's order. A context is named "[a:1 @ b]"."""
    functions = {}
    open_functions = []
    for line in text.splitlines():
        depth = len(line) - len(line.lstrip(" "))
        del open_functions[depth:]
        if depth == 0:
            name, total, head = line.rsplit(":", 2)
            functions[name] = Function(name, int(total), int(head))
            open_functions.append(functions[name])
            continue
        function = open_functions[-1]
        location, rest = line.strip().split(": ", 1)
        if location.startswith("!"):
            function.metadata[location[1:]] = int(rest)
        elif match := BODY.fullmatch(rest):
            function.body[location] = int(match[1])
            for target in match[2].split():
                callee, count = target.rsplit(":", 1)
                function.targets.setdefault(location, {})[callee] = int(count)
        else:
            name, total = rest.rsplit(":", 1)
            function.inlined[location, name] = Function(name, int(total))
            open_functions.append(function.inlined[location, name])
    return functions


def total_samples(text):
    """The sum of the top-level functions' totals."""
    return sum(function.total for function in parse_profile(text).values())
