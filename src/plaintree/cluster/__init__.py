"""The Dask backend: grow the same trees as in memory, on a table that is spread over a cluster.

backend      what `learn`'s recipes call, and which parameters are supported
workers      hand tasks to Dask
table/       read each partition once, and leave it on a worker as a block of numbers
tree/        grow one tree from those blocks
holding_out  set rows aside to size or score a tree
bagging      sample the rows of each tree of a forest
predicting   predict and score, one partition at a time
"""
