"""Structured Text front end: project files, lexer, parsers, AST, symbol tables and the def-use index."""
