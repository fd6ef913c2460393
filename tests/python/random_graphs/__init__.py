"""Seeded random graphs, aimed at the places where passes, placement and bands meet."""
