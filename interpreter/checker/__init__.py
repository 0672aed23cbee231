"""AST to core: resolves names and `use`s, and reports all that can be found before a die is rolled."""
