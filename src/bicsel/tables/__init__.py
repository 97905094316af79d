"""Results as tables: plain columns inside bicsel, the user's own frames outside it, and text for a paper."""
