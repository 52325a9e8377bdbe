"""One module for each way to drive a build."""
