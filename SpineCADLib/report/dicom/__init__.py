"""Results as DICOM objects in the source study. These are the only outputs that hold the patient's identity."""
