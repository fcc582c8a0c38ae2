"""What this machine has, and whether torch can use it. It is recorded, and never hashed."""
