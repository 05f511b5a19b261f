"""The hardening loop: passes over a plan, and the files that they leave in one folder."""
