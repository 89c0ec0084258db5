"""The trust card of the pacemaker study, and the seven figures of Hua et al."""
