"""Embedding models, their one trainer, and ranking.

`vectors`, `ranking` and `scorers` work without PyTorch. The other modules import it.
"""
