"""What is known of objects beside their positions, and who takes part because of it."""
