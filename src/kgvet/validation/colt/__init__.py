"""The four methods of the COLT paper (Loster et al., WWW 2021).

All see a fact only as its subject's and object's embedding vectors, concatenated. As in the paper,
their estimate is the share of facts with a probability of one half or more, and has no interval.
"""
