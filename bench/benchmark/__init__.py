"""Runs profmill and its peers side by side. Start it with bench/run."""
