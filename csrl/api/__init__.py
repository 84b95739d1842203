"""What `import csrl` offers. The arguments are checked here, and nowhere below."""
