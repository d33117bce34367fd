"""How each tool lays a graph out in a table, whatever kind of file holds that table."""
