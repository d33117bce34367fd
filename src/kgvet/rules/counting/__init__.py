"""Exact counts for many rules of one shape at a time. `strategies` chooses how to count a shape."""
