"""Terms as integers, and sorted adjacency arrays."""
