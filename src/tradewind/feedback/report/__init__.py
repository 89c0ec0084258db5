"""The trust card of the feedback study, and the three figures of Van Loon et al."""
