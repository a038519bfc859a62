"""Pages, figures, tables and videos."""
