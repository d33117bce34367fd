"""Embedding models, their one trainer, and ranking. Importing any of them imports PyTorch."""
