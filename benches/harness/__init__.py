"""Times Pivotry beside its peers, and checks its answers against theirs."""
