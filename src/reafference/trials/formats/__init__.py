"""Files to plain tables, under the lab's own column names. Libraries do the decoding."""
