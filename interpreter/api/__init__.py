"""The public objects, and the loading and caching behind them."""
