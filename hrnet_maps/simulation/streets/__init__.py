"""The `streets` setting: networks of roads, and the kerbs, gardens and parked cars around them."""
