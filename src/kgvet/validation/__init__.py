"""Learning from a few answers which facts are true."""
