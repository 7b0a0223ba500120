"""The page in the browser on which an analyst labels photos, or reviews a result."""
