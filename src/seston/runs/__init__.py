"""Storage only: the run folder and people's decisions."""
