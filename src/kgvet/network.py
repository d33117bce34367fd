"""What the clients of users' servers have in common."""

import re


def is_on_this_machine(url: str) -> bool:
    """Such a server is reached directly, so that nothing meant for it goes to a proxy."""
    return bool(re.match(r"(?i)https?://(?:localhost|127(?:\.\d+){3}|\[::1\])(?:[:/?]|$)", url))
