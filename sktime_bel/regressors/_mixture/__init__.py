"""Rules, or a network, that learn a mixture for every lead by its likelihood."""
