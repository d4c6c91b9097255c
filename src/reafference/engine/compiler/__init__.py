"""From a model's step to a graph of operations, and from that to machine code."""
