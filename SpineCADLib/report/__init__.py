"""What findings become on disk: tables, pictures and pages."""
