"""Reports of runs: for the terminal, and as JUnit XML, Markdown and HTML."""
