"""Where values come from and go, who calls whom, and what running code does."""
