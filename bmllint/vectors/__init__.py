"""Readers and writers of test vectors."""
