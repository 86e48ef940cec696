"""A fitted tree as plain arrays, the conditions on its branches, and routing rows down it."""
