"""The look that all figures share, the marks that several kinds draw, and saving."""
