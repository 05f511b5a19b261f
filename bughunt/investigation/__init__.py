"""From a failure to its cause: the logic of `investigate` and `rca`. No other command imports it."""
