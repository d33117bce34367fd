"""Users' files: graphs, names and answers in, and patches out."""
