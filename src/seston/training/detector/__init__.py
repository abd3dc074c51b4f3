"""What the shared loop needs to train a detector."""
