"""What a model is: its columns, parameters, response noise and engine, and the tasks that it meets."""
