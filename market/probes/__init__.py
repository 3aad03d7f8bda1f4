"""Questions put to a model outside a market: the paper's B.3, B.4 and B.9."""
