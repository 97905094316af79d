"""What a user can ask for, as plain values that import no numerical library."""
