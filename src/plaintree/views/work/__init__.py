"""A node's split laid out as a teacher would: every candidate, the arithmetic, and the verdict."""
