"""Pictures of a tree, and charts of how it was chosen."""
