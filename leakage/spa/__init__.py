"""Power analysis: trace sets, TVLA, and the simple power analysis of ROLLO."""
