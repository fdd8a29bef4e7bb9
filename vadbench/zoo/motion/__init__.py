"""Sources of motion images."""
