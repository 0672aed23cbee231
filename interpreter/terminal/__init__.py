"""What the command and the REPL share. Like them, it rolls only through the public API."""
