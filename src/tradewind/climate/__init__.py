"""What all studies share: the file reader, calendars, grids, regions and running windows.

A canonical field is a DataArray as the reader returns it; `record.Record` defines it. A month
number counts months from January of year 0.
"""
