"""Text to AST and back. What is wrong with a text's form is reported here, in plain words."""
