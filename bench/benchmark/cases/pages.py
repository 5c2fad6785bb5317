"""The page of `profmill report`: writing it, and opening it in a browser."""
from ..measuring import run
from ..session import Session
from ..tables import Table

LAYOUTS: dict[str, list[str]] = {
    "Pre-inlined and nested": [],
    "Pre-inlined contexts": ["--gen-cs-nested-profile=false"],
    "Nested": ["--csspgo-preinliner=false"],
    "All contexts": ["--csspgo-preinliner=false", "--gen-cs-nested-profile=false"],
}


def write_and_open(session: Session) -> list[Table]:
    """writing the page of monolith's profile, and opening it in headless Chromium"""
    table = Table("The report page",
                  {"layout": "monolith's profile", "profile_mb": "Size", "page_mb": "Page",
                   "write_seconds": "Writing", "open_seconds": "Opening"},
                  "Opening includes starting Chromium and taking a screenshot.")
    workload = session.workload("monolith")
    profile, page = session.scratch / "drawn.prof", session.scratch / "drawn.html"
    for layout, options in LAYOUTS.items():
        run(session.generate(workload.program, profile, workload.data, *options))
        writing = session.time_ours(session.command("report", profile, "-o", page))
        opening = session.time_ours([
            "chromium-headless-shell", "--no-sandbox", "--disable-gpu", "--window-size=1280,900",
            f"--screenshot={session.scratch}/drawn.png", page.resolve().as_uri()])
        table.rows.append({"layout": layout, "profile_mb": profile.stat().st_size / 1e6,
                           "page_mb": page.stat().st_size / 1e6, "write_seconds": writing.seconds,
                           "open_seconds": opening.seconds})
    return [table]
