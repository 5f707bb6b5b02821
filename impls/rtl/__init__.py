"""Hardware generators. Only `designs` can be imported without Amaranth."""
