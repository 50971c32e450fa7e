"""Numbers that describe a body or a disc."""
