"""From a Dask collection or files to a `ClusterTable`, in this order:

partitions  cut the input into partitions, each with its targets and weights
stats       merge the partitions' types, levels, classes and ranges
spreading   infer types from a sample, encode each partition, and renumber its levels
blocks      what a worker then holds, and the 16-bit keys that take the place of ranks
"""
