"""Planning and running jobs: alone, with their needs, or as the cells of a matrix."""
