"""The shipped `.dice` rulesets, as package data."""
