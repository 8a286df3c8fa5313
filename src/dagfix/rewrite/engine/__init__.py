"""What a codemod yields, and the passes that apply it."""
