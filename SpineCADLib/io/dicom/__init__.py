"""DICOM studies: find the files, sort their frames into stacks, choose T1 and T2, and read those alone."""
