"""The project folder and the verdict log."""
