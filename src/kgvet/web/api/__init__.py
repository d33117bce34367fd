"""The JSON API, with a module for each group of pages."""
