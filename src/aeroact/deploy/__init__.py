"""Bundle packaging, model conversion, and building and verifying engines."""
