"""On request: patches, regression tests, and the places that a fix leaves out."""
