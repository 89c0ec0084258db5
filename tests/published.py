"""What ERSSTv5 must give, from outside this code."""

# Hua et al., Table 1, by the year of December.
EL_NINO = [1902, 1905, 1911, 1913, 1914, 1918, 1925, 1930, 1940, 1941, 1957]
EL_NINO += [1963, 1965, 1972, 1982, 1986, 1987, 1991, 1994, 1997, 2002]
LA_NINA = [1903, 1908, 1909, 1916, 1917, 1924, 1933, 1938, 1942]
LA_NINA += [1949, 1955, 1970, 1973, 1975, 1988, 1998, 1999, 2007]

# In K, by the window's last year, computed separately on the native grid.
AMPLITUDES = {1929: 0.895, 1960: 0.772, 1980: 0.792, 2000: 0.949}
