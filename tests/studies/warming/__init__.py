"""A toy study: the linear trend of global mean temperature. A test adds it as a fourth study."""
