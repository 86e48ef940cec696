"""Criteria, split search, growing and pruning: arrays in, a tree out."""
