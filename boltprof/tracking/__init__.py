"""What changed since an earlier match."""
