"""The rule type, its text, its grounding and its measures."""
