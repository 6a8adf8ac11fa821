"""Any written solution as a reasoning graph."""
