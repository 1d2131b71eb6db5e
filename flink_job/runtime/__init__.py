"""Where the job runs, and how it is started, stopped, submitted and restored."""
