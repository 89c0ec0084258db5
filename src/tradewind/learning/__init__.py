"""What both networks share: the training loop, early stopping, checkpoints and devices."""
