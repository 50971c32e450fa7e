"""From a scan, a mask or landmarks to named bodies, discs and canal."""
