"""Events in, numbers out: formats, text, the Redis store and the graph."""
