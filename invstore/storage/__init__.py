"""The catalog, the segments that hold results, and the cubes assembled from them."""
