"""One pattern per module: a piece of spec in, graph tasks out."""
