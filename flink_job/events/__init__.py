"""Events: groups from when they form to when they end, however their members come and go."""
