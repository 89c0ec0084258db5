"""The ensemble of small networks that maps a Pacific mean state to ENSO amplitude.

`ensemble` is the entry point, `model` defines the network, and `block` defines its one expensive
operation in plain torch. `cpu` and `gpu` hold faster kernels for that operation, `fused` connects
them to autograd, and `dispatch` chooses among them.
"""
