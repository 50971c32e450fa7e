"""From a series, a mask or landmarks to named bodies, discs and canal."""
