"""Playing a market: the engine, a run under way, forks and cost."""
