"""What a photo can show: its cover classes, its sharpness, and whether it is a negative."""
