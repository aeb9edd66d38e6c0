"""The one Takagi-Sugeno engine, of which every neuro-fuzzy model here is composed."""
