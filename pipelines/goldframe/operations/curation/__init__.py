"""Operations that keep a dataset healthy."""
