"""What a model is: its columns, parameters, response noise and engine."""
