"""DLESyM, the coupled emulator of Cresswell-Clay et al., as earth2studio runs it."""
