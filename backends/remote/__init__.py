"""Models behind HTTP: OpenAI, Gemini and OpenAI-compatible servers."""
