"""Judges, whose opinions on facts are evidence and never verdicts."""
