"""The panel of the Slicer module, on Qt, and the child processes that it and headless runs start."""
