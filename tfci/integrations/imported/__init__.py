"""Jobs that were read from a CI service's log: their steps get what that service gave them."""
