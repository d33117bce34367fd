"""The JSON API, with a module for each section of the app."""
