"""From the results of the stages to lines, tables and folders."""
