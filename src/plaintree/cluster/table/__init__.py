"""From a Dask collection or files to a `ClusterTable`, in this order:

partitions  cut the input into partitions, each with its targets and weights
sampling    for `plaintree.fit`, infer the columns' types from a sample of rows
stats       merge the partitions' types, levels, classes and ranges
spreading   encode each partition, and renumber its levels for the whole table
blocks      what a worker then holds, and the 16-bit keys that take the place of ranks
"""
