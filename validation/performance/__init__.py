"""What the operators cost, beside their peers."""
