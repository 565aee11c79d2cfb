"""Pictures of scenes, forecasts and network inputs, made without pyplot or global state."""
