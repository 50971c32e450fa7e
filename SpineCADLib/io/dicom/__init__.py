"""DICOM studies: find the files, sort their frames into stacks, and read those that are chosen."""
