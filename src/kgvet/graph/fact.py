"""What a fact is. This imports nothing, so that `kgvet status` can use it."""

FACT = ("subject", "relation", "object")
Triple = tuple[str, str, str]
