"""Work on the workspace as a whole: erasure, migration and repair."""
