"""The shipped rulesets, as data."""
