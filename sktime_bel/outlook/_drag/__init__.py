"""A space-weather file for orbit propagators, with our forecasts in place of the publisher's."""
