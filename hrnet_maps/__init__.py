"""Hierarchical Recurrent Attention Networks: lane boundaries from one LiDAR sweep."""
