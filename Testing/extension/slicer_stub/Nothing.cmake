# Slicer's own scripts have nothing to add to the list of installed files.
