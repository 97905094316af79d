"""What a user can ask for: methods, criteria and options, as plain values that import no numerical library."""
