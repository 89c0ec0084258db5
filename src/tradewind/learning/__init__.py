"""Machine-learning code that the studies share: training, devices, EOFs and ridge regression.

A *learner* is one independently trained network of an ensemble. Each learner's weights are one row
of a matrix, so that a single operation can update all of them.
"""
