"""Why a model leaves an object unclassified."""

UNCLASSIFIED = "unclassified"

REASONS = "", "doubtful", "unfamiliar"
DOUBTFUL, UNFAMILIAR = 1, 2
