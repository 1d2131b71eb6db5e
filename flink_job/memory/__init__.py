"""What the stream has shown so far: recent tracks, kept by region and searched by place."""
