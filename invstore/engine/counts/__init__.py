"""Data that are counts on a fine mesh, so that their cost follows the resolution and not n."""
