"""Times parses, and judges the samples."""
