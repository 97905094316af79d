"""The only code that touches X. Each way to store or expand columns is one `Design`."""
