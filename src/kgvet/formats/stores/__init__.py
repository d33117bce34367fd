"""Users' stores: SPARQL endpoints to read and to update, and patches as Cypher."""
