"""Our measurements beside those that the papers published."""
