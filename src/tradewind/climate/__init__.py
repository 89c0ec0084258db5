"""Reading a field, calendars, grids, regions and windows: what all the studies share."""
