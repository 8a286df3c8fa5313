"""Scratch copies of a project, and the confined probe that loads them."""
