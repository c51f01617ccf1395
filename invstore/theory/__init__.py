"""What the theorems predict."""
