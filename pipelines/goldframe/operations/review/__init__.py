"""``review``: a page on which a person scores outputs and corrects cases."""
