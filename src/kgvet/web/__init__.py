"""The review app and the report: thin clients of `Project`."""
