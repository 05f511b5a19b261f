"""pytest tests that perform the trigger of a finding. They are written, never run."""
