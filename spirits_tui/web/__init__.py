"""What is seen in a browser: a class's pages and their server, and a run as a page to send."""
