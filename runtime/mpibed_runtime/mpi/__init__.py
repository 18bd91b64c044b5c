"""Start-up order, and the creation of communicators and windows."""
