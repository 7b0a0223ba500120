"""Writing files so that each appears whole or not at all."""
