"""The options and the output handling that all commands on files share."""
