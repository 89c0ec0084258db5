"""The store: immutable datasets, artifacts and releases under one root.

Data are written first and their manifest last. Creating the manifest is the commit: it is atomic,
and until then no reader looks at the data. A crash therefore leaves only unreferenced objects, and
no lock is needed. docs/store.md describes the layout.
"""
