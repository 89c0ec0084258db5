"""The jobs of the pacemaker study. Their periods are fixed, so a new month reruns none of them."""
