"""Trains metricloc's models with torch. Installed as `metricloc_training`."""
