"""Files to values and back: images, DICOM, segmentations, landmarks and tables."""
