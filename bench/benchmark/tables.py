"""Results, as Markdown and as JSON."""
from dataclasses import dataclass, field

Cell = str | int | float | None
Row = dict[str, Cell]

# The last word of a column's key gives its unit.
FORMATS = {
    "mb": "{:,.0f} MB",
    "ratio": "{:,.1f}x",
    "percent": "{:+.1f}%",
    "gbps": "{:.2f}",
    "millions": "{:,.2f} M",
}


def format_seconds(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1000:.{1 if seconds < 0.01 else 0}f} ms"


def format_cell(key: str, value: Cell) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return value.replace("|", r"\|")
    unit = key.rsplit("_", 1)[-1]
    return format_seconds(value) if unit == "seconds" else FORMATS.get(unit, "{:,}").format(value)


@dataclass
class Table:
    title: str
    columns: dict[str, str]  # The heading of each key. JSON also has the keys that are not here.
    note: str = ""
    rows: list[Row] = field(default_factory=list)

    def markdown(self) -> str:
        def is_text(key: str) -> bool:
            return any(isinstance(row.get(key), str) for row in self.rows)

        lines = [list(self.columns.values()),
                 ["---" if is_text(key) else "--:" for key in self.columns],
                 *([format_cell(key, row.get(key)) for key in self.columns] for row in self.rows)]
        body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        return f"## {self.title}\n\n" + (f"{self.note}\n\n" if self.note else "") + body
