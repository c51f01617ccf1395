"""The mathematics, on plain arrays: model → data → posterior → metrics."""
