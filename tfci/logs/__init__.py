"""Reading what programs printed: the failure's message, and what varies from run to run."""
