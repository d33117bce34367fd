"""The project folder: its parts, the verdict log, the rules, and what else it remembers."""
