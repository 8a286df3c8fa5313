"""Small rewrites that keep the behaviour, and give a SubDAG the one shape that the migration knows.

Each is offered only where a trial shows that the migration then follows.
"""
