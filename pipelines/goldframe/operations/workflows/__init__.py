"""A workflow's test cases, kept as the Output framework keeps them."""
