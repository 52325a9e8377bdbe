"""Sees what a lane's own programs start and read, however their code names that."""
