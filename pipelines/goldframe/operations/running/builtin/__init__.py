"""Models, scorers and judges that need no code from the user. The SDKs are imported only when one is used."""
