"""Which elimination each attack is aimed at. The command line reads this, so it imports little."""

ELIMINATIONS = {
    "paper": "branching",
    "single-trace": "branching",
    "masks": "echelon-indexed",
    "rotation": "rotated",
}
