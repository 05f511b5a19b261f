"""What libraries' calls mean, as TOML: one folder per topic, one file per library."""
