"""What becomes of each setting of the operator and the child, and who would notice."""
