"""What the tests share: projects, a real engine, and small servers on loopback."""
