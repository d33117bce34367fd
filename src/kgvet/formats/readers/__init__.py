"""A module for each kind of file that a graph comes in. `kgvet.formats.kinds` picks one."""
