"""Person detection, pose estimation and tracking: infrequent frame searches, and a crop per track in each frame."""
