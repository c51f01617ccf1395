"""From text to a validated experiment, and on to its grid of configurations."""
