"""Results and odds as text, Markdown, HTML and JSON. A user's text stays inert in each."""
