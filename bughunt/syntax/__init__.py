"""Source text lowered to one small IR. The only layer that imports parsers."""
