"""From frames to objects: motion, boxes, tiling and tracking."""
