"""Rules of the Road: forecasts of road users from tracks and a map."""
