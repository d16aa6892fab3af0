"""The flags that commands share, and the grammar of their values."""
