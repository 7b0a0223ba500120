"""From pixels to numbers: the pyramid, the cascade's channels, polar patches and texture vectors."""
