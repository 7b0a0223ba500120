"""The public functions, which join the other packages. Each has a command of the same name."""
