"""Plausible ranges for a recipe's `limits`, with wide margins: temperatures in degC, Z500 in m."""

SST = (-5.0, 45.0)
AIR_TEMPERATURE = (-100.0, 60.0)
MONTHLY_ANOMALY = (-40.0, 40.0)
Z500 = (4000.0, 6500.0)
