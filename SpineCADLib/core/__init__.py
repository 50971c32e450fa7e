"""The vocabulary: anatomy, geometry, and the immutable values that each step passes to the next."""
