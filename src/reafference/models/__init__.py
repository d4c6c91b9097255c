"""The published models: their equations, parameters and presets."""
