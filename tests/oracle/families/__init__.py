"""One module a family of ops, each with a function `define(f: Family) -> None`."""
