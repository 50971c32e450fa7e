"""What each series of a study is, and which to read, by the same rules for DICOM, converted files and Slicer."""
