"""The engine of cue observers: closed forms, or quadrature over the sensations."""
