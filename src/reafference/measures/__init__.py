"""What people did, without a model: measures, curves and their tests; and a model's beside them."""
