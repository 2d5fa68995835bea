"""From draws of the hazards to curves, lifetimes and contrasts."""
